import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.starter import Starter
from cloud_fields.harness import plan_offline
from support.lab import changed_counts, execute, output_of, playbook_line

ZONES = [f"eu-west-1{letter}" for letter in "abc"]
OFFICE = ["198.51.100.0/24"]


@pytest.mark.parametrize(
    ("cloud", "zones", "members"),
    [
        ("aws", ZONES[:1], 1),
        ("aws", ZONES[:2], 1),
        ("aws", [f"us-east-1{letter}" for letter in "abcdef"], 3),
        ("openstack", ["nova"], 1),
        ("openstack", ["AZ 1", "no", "3"], 3),
    ],
)
def test_a_starter_plans_with_no_broken_flow(cloud, zones, members):
    plan = plan_offline(Starter("first.example.com", cloud, zones, OFFICE, "").text(), offline=True)
    assert [one for one in plan["findings"] if one["severity"] == "error" or "SSH key" not in one["message"]] == []
    assert [group["role"] for group in plan["instance_groups"]].count("control_plane") == members
    assert {subnet["zone"] for subnet in plan["subnets"]} == set(zones)


def test_a_starter_builds(account):
    assert account.build(Starter("first.example.com", "aws", ZONES, OFFICE, "").text()).changes


def test_the_playbook_checks_what_it_writes_and_overwrites_nothing(tmp_path):
    def run(*options, **more):
        given = {"slipway_name": "first.example.com", "slipway_zones": ",".join(ZONES), **more}
        return execute(playbook_line("init", *options, slipway_manifest=tmp_path / "cluster.yaml", **given))

    assert "metadata.name" in run(slipway_name="a: {b").stdout
    assert "Name the cluster and its zones" in run(slipway_zones="").stdout
    assert list(tmp_path.iterdir()) == []
    assert changed_counts(output_of(run())) == {"localhost": 1}
    written = (tmp_path / "cluster.yaml").read_text()
    assert "is left as it is" in " ".join(run(slipway_cloud="openstack").stdout.split())
    assert (tmp_path / "cluster.yaml").read_text() == written
