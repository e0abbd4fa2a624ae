"""One cluster's life: backed up, restored, grown to three members, and brought back from nothing. In order."""

import re
from pathlib import Path

import pytest

from support.etcd_on_hosts import MEMBERS, NAME, etcdctl, lose_members_and_volumes, manifest_with, objects, restore
from support.lab import changed_counts, eventually, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

UNIT = "slipway-nodeup"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    with running_lab(home, manifest_with(1, tmp_path_factory.mktemp("manifest") / "cluster.yaml")) as lab:
        lab.site(slipway_timeout=600)
        yield lab


def back_up(lab):
    return re.search(r"Saved \S+/main/(\S+)", output_of(lab.playbook("etcd_backup")))[1]


def test_the_timer_takes_backups_and_spares_an_earlier_cluster_s(lab):
    s3 = lab.client("s3")
    folder = f"{NAME}/backups/etcd/main/"
    earlier = [f"{folder}2020-01-01T00:00:00Z-timer/{file}" for file in ("_etcd_backup.meta", "etcd.backup.gz")]
    cut_off = f"{folder}2020-01-02T00:00:00Z-timer/etcd.backup.gz"
    for key in (*earlier, cut_off):
        s3.put_object(Bucket="example-state", Key=key, Body=b"{}")

    def keys():
        return [entry["Key"] for entry in s3.list_objects_v2(Bucket="example-state", Prefix=folder)["Contents"]]

    eventually(lambda: cut_off not in keys() and sum(key.endswith("timer/etcd.backup.gz") for key in keys()) > 2, 240)
    assert keys()[:2] == earlier
    for key in earlier:
        s3.delete_object(Bucket="example-state", Key=key)


def test_a_running_cluster_goes_back_to_a_backup(lab):
    (member,) = lab.instances(MEMBERS[0])
    lab.kubectl("create", "secret", "generic", "kept", "--from-literal=key=value")
    before, name = objects(lab), back_up(lab)
    lab.kubectl("delete", "secret", "kept")
    lab.kubectl("create", "configmap", "undone")
    revision = etcdctl(lab, member, "get /")["header"]["revision"]

    refused = lab.playbook("etcd_restore", slipway_backup=name)
    assert refused.returncode != 0 and f"set slipway_confirm to {NAME}" in refused.stdout
    restore(lab, slipway_backup=name)
    assert objects(lab) == before
    assert etcdctl(lab, member, "get /")["header"]["revision"] > revision + 10**8


def test_one_member_grows_to_three_that_boot_at_once(lab):
    (first,), before = lab.instances(MEMBERS[0]), objects(lab)
    cluster_id = etcdctl(lab, first, "member list")["header"]["cluster_id"]

    manifest_with(3, Path(lab.settings["slipway_manifest"]))
    output = lab.site(slipway_timeout=600)
    assert output.index("Stage grow") < output.index("Stage announce")
    for name in ("main", "events"):
        members = etcdctl(lab, first, "member list", name)["members"]
        assert sorted(one["name"] for one in members if not one.get("isLearner")) == ["a", "b", "c"]
    for group in MEMBERS:
        (member,) = lab.instances(group)
        own = etcdctl(lab, member, "get --consistency=s /registry/secrets/default/kept")
        assert (own["header"]["cluster_id"], own["count"]) == (cluster_id, 1)
    assert before.items() <= objects(lab).items()
    assert set(changed_counts(lab.site()).values()) == {0}


def test_three_members_go_back_together_and_a_later_worker_is_named(lab):
    before, name = objects(lab), back_up(lab)
    lab.kubectl("create", "configmap", "undone")
    later = lab.replace("nodes", *lab.instances("nodes"))
    lab.await_ready(later)
    assert f"no Node for {later}" in restore(lab, slipway_backup=name)
    assert objects(lab) == before
    lab.await_ready(lab.replace("nodes", later))


def test_a_member_that_was_stopped_follows_the_restore_when_it_is_back(lab):
    (member,), group = lab.instances(MEMBERS[0]), {"AutoScalingGroupName": f"{MEMBERS[0]}.masters.{NAME}"}
    name = back_up(lab)
    lab.kubectl("create", "configmap", "undone")
    logged = len(lab.journal(member, UNIT))
    lab.client("autoscaling").suspend_processes(**group)
    lab.client("ec2").stop_instances(InstanceIds=[member])
    output_of(lab.playbook("etcd_restore", "--skip-tags=validate", slipway_confirm=NAME, slipway_backup=name))
    lab.client("ec2").start_instances(InstanceIds=[member])
    output_of(lab.playbook("validate"))
    eventually(lambda: "nodeup is done" in lab.journal(member, UNIT)[logged:].partition("has been restored")[2], 240)
    lab.client("autoscaling").resume_processes(**group)
    assert len(etcdctl(lab, member, "member list")["members"]) == 3
    assert "kvs" not in etcdctl(lab, member, "get --consistency=s /registry/configmaps/default/undone")


def test_every_member_and_volume_is_lost(lab):
    lab.kubectl("create", "configmap", "last", "--from-literal=key=value")
    before = objects(lab)
    back_up(lab)
    lose_members_and_volumes(lab)
    assert "has no data, so its members wait" in lab.site(slipway_timeout=600)
    assert not lab.ready_nodes()
    restore(lab)
    assert objects(lab) == before
    members = [instance for group in MEMBERS for instance in lab.instances(group)]
    assert {*members, *lab.instances("nodes")} <= lab.ready_nodes()
    assert [bool(one.get("isLearner")) for one in etcdctl(lab, members[2], "member list")["members"]] == [False] * 3
    assert set(changed_counts(lab.site()).values()) == {0}
