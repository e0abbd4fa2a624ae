"""Three members and two workers go to the next minor version under two clients. The tests run in order."""

import json
import threading
from contextlib import contextmanager, suppress

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError

from support.clients import admin_client, two_clients
from support.lab import EXAMPLES, changed_counts, listed_changes, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

OLD, NEW = "1.33.4", "1.34.3"
MEMBERS = [f"control-plane-{zone}" for zone in "abc"]
UPGRADE = {"slipway_set": {"spec.kubernetesVersion": NEW}, "slipway_timeout": 600}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    manifest = tmp_path_factory.mktemp("manifest") / "cluster.yaml"
    manifest.write_text((EXAMPLES / "three-members.yaml").read_text().replace(NEW, OLD))
    with running_lab(tmp_path_factory.mktemp("lab"), manifest) as lab:
        lab.run("setup", f"--manifest={EXAMPLES / 'three-members.yaml'}")
        lab.site(slipway_timeout=600)
        yield lab


def minor(version):
    return int(version.split(".")[1])


def kubelets(kube):
    return [minor(node["status"]["nodeInfo"]["kubeletVersion"]) for node in kube.items("/api/v1/nodes")]


@contextmanager
def versions_seen(lab):
    """Yield pairs of the newest kubelet's minor version and, just after it, that of one of the API servers."""
    pairs, over, kube = set(), threading.Event(), admin_client(lab, 5)

    def look():
        while not over.wait(1):
            with suppress(SlipwayError):
                pairs.add((max(kubelets(kube)), minor(json.loads(kube.send("GET", "/version"))["gitVersion"])))

    watcher = threading.Thread(target=look)
    watcher.start()
    try:
        yield pairs
    finally:
        over.set()
        watcher.join()


def test_site_leaves_the_upgrade_to_the_rolling_update(lab):
    done = lab.playbook("site", **UPGRADE)
    assert listed_changes(output_of(done)) == ["  update state remembered variables"]
    assert changed_counts(done.stdout) == {"localhost": 1}
    assert "left to rolling_update.yml" in done.stderr


def test_an_upgrade_loses_no_write_and_leaves_no_client_waiting(lab):
    (member,), workers = lab.instances(MEMBERS[0]), lab.instances("nodes")
    with versions_seen(lab) as pairs, two_clients(lab, member) as seen:
        output = output_of(lab.playbook("rolling_update", **UPGRADE))
    assert pairs == {(33, 33), (33, 34), (34, 34)}
    assert kubelets(admin_client(lab, 30)) == [34] * 5
    assert not set(workers) & set(lab.instances("nodes"))
    assert output.index("Saved s3://") < output.index("update launch_template")
    assert set(changed_counts(output_of(lab.playbook("rolling_update", **UPGRADE))).values()) == {0}
    seen.assert_unharmed()


def test_no_member_is_taken_while_another_is_out_of_one_etcd_cluster(lab):
    (first,), (other,) = lab.instances(MEMBERS[0]), lab.instances(MEMBERS[1])
    lab.sh(other, "systemctl stop etcd-events ssh; systemctl start slipway-report")
    refused = lab.playbook("rolling_update", **{**UPGRADE, "slipway_timeout": 60}, slipway_replace=MEMBERS[0])
    lab.sh(other, "systemctl start etcd-events ssh")
    assert refused.returncode != 0 and f"{other}: its member of etcd main is not healthy" in " ".join(
        refused.stdout.split()
    )
    assert lab.instances(MEMBERS[0]) == [first]


def test_the_run_resumes_and_replaces_the_member_unnoticed(lab):
    (first,), (other,) = lab.instances(MEMBERS[0]), lab.instances(MEMBERS[1])
    with two_clients(lab, other) as seen:
        output_of(lab.playbook("rolling_update", **UPGRADE))
    assert lab.instances(MEMBERS[0]) not in ([first], [])
    seen.assert_unharmed()
