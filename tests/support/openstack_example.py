"""What holds of every cluster on hosts that is made from examples/openstack.yaml."""

from support.lab import Lab

CLUSTER = "pond.example.com"


def cluster_names_asked_for(lab: Lab) -> set[str]:
    asked = lab.asked_names()
    assert "mirror.lab.test" in asked
    return {name for name in asked if CLUSTER in name}


def assert_a_new_worker_joins_by_itself(lab: Lab) -> None:
    """With slipway_cloud_only, site.yml logs in nowhere."""
    before = lab.instances("nodes")
    lab.break_server(lab.servers("nodes")[0].id)
    lab.site(slipway_cloud_only=True)
    (new,) = set(lab.instances("nodes")) - set(before)
    lab.await_ready(new)
    assert "Accepted" in lab.journal(lab.instances("bastions")[0], "ssh")
    assert "Accepted" not in lab.journal(new, "ssh")
