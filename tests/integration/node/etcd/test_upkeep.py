"""The quota, alarms, defragmentation and the health verdict, against real etcd members."""

import shutil
from base64 import b64encode
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd import upkeep
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.client import EtcdClient
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.health import EtcdHealth, etcd_health
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.room import MIB
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.upkeep import (
    Upkeep,
    disarm_if_there_is_room,
)
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.status import FatalError

from integration.node.etcd.loopback import UNIT
from support.lab import eventually
from support.planning import example_with

HEALTHY = EtcdHealth(True, [], [])


def upkeeps(members):
    return {name: Upkeep(members[name], pytest.fail) for name in members.machines}


def look(keepers):
    for keeper in keepers.values():
        keeper.look()


@pytest.fixture
def defragmented(monkeypatch):
    """List the status that each member had as its defragmentation began."""
    statuses = []
    defragment = EtcdClient.defragment

    def note(client):
        statuses.append(client.status())
        defragment(client)

    monkeypatch.setattr(EtcdClient, "defragment", note)
    return statuses


@pytest.mark.parametrize(
    ("quota", "is_refused"), [("8192", True), ("8388608", True), ("0", False), ("16777216", False)]
)
def test_the_offline_plan_refuses_a_quota_that_is_not_in_bytes(quota, is_refused):
    variables = [{"name": "ETCD_QUOTA_BACKEND_BYTES", "value": quota}]
    planned = example_with(set={"spec.etcdClusters[0].manager.env": variables})
    assert list(planned.errors) == (["spec.etcdClusters[0].manager.env[0].value"] if is_refused else [])


def test_a_quota_that_the_data_does_not_fit_in_is_refused_before_etcd_is_touched(members):
    members.start()
    members.fill("a", 4)
    machine = members.machines["a"]
    unit = machine.read(f"{paths.UNITS}/{UNIT}")
    refusal = r"etcd main holds \d\.\d MiB.* Set ETCD_QUOTA_BACKEND_BYTES"
    for quota in (8192, members["a"].status().size + 4096):
        members.configure("a", quota)
        with pytest.raises(FatalError, match=refusal):
            members.run_nodeup("a")
    assert (machine.read(f"{paths.UNITS}/{UNIT}"), machine.starts) == (unit, 1)

    members.replace_machine("a")
    members.configure("a", 2 * MIB)
    with pytest.raises(FatalError, match=refusal):
        members.run_nodeup("a")
    members.configure("a", 16 * MIB)
    members.run_nodeup("a")
    members.put("a", b"/after")


def test_raising_the_quota_member_by_member_ends_the_alarm(members):
    members.start(quota=4 * MIB)
    members.fill("a", 8)
    health = eventually(lambda: (found := etcd_health(members.node("b"))).problems and found)
    assert health.has_quorum and "etcd main refuses writes (alarm NOSPACE)" in health.problems[0]
    members.replace_machine("c")
    members.run_nodeup("c")

    for name in "abc":
        assert not disarm_if_there_is_room(members["a"])
        with pytest.raises(SlipwayError, match="database space exceeded"):
            members.put("a", b"/refused")
        members.configure(name, 16 * MIB)
        members.run_nodeup(name)
    eventually(lambda: all(members[name].serves_reads() for name in "abc"))
    upkeeps(members)["a"].look()
    members.put("b", b"/after")
    assert etcd_health(members.node("b")) == HEALTHY


@pytest.mark.parametrize("names", ["a", "abc"])
def test_history_is_compacted_away_while_writes_are_refused(members, names):
    members.start(names, quota=4 * MIB)
    members.put("a", b"/kept")
    members.fill("a", 8, b"/rewritten")
    assert eventually(lambda: members["a"].status().alarms)
    keepers = upkeeps(members)
    eventually(lambda: look(keepers) or not members["a"].status().alarms)
    members.put("a", b"/after")
    assert members["a"].client().get(b"/kept") == b"value"
    assert all(members[name].status().size < 2 * MIB for name in names)


def test_members_defragment_in_turn_while_all_are_healthy_and_no_leader_does(members, defragmented, monkeypatch):
    monkeypatch.setattr(upkeep, "WORTHWHILE_BYTES", 2 * MIB)
    members.start()
    members.fill("a", 4)
    keepers = upkeeps(members)
    look(keepers)
    assert not defragmented

    client = members["a"].client()
    client.call("kv/deleterange", key=b64encode(b"/filler/").decode(), range_end=b64encode(b"/filler0").decode())
    client.compact(client.status().revision)
    # etcd counts pages as free only after later writes.
    eventually(lambda: members.put("a", b"/later") or all(members[name].status().size_in_use < MIB for name in "abc"))
    leader = members.leader()
    follower = next(name for name in "abc" if name != leader)
    members.machines[follower].stop()
    look(keepers)
    assert not defragmented

    members.run_nodeup(follower)
    eventually(lambda: members[follower].serves_reads())
    keepers[leader].look()
    assert not defragmented
    eventually(lambda: members.put("a", b"/later") or look(keepers) or len(defragmented) == 3)
    assert defragmented[-1].member_id == members[leader].status().member_id
    assert not any(status.is_leader for status in defragmented)
    assert all(members[name].status().size < MIB for name in "abc")


def test_the_verdict_names_what_is_wrong(members, monkeypatch):
    members.start(quota=8 * MIB)
    assert etcd_health(members.node("a")) == HEALTHY

    members.fill("a", 5)
    eventually(lambda: members.put("a", b"/more", bytes(MIB // 8)) or etcd_health(members.node("a")).warnings)
    assert "of its quota of 8.0 MiB" in etcd_health(members.node("a")).warnings[0]
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=200 * MIB))
        assert "only 200.0 MiB free on its volume" in etcd_health(members.node("a")).warnings[0]
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=MIB))
        assert "etcd main has no room" in etcd_health(members.node("a")).problems[0]

    for name in "bc":
        members.machines[name].stop()
    assert not etcd_health(members.node("a")).has_quorum
    eventually(lambda: "etcd main has no leader" in etcd_health(members.node("a")).problems[0])
    down = etcd_health(members.node("b"))
    assert not down.has_quorum and "etcd main does not answer. Its log says: " in down.problems[0]
