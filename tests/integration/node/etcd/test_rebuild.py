"""A member with damaged data is rebuilt from the others, and only such a member. With real etcd members."""

import random
import shutil
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd import upkeep as etcd_upkeep
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.health import etcd_health
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.upkeep import Upkeep
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd_log import complaint_in, parse_line
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.status import FatalError

from support.lab import eventually

PAGE = 4096
KEYS = [f"/key/{number}".encode() for number in range(40)]
VALUE = b"sound" * 200
DAMAGED = '{"level":"panic","msg":"failed to open database","error":"invalid database"}'
STORAGE_STACK = ["", "goroutine 1 [running]:", "go.etcd.io/bbolt.(*Cursor).search(0xc0)"]


@pytest.fixture(autouse=True)
def eager_search(monkeypatch):
    monkeypatch.setattr(etcd_upkeep, "SEARCH_SECONDS", 0)


def start(members, names="abc"):
    members.start(names)
    for key in KEYS:
        members.put("a", key, VALUE)


def overwrite(members, name, offset=0):
    members.machines[name].stop()
    with (members[name].data / "member/snap/db").open("r+b") as file:
        file.seek(offset)
        file.write(random.Random(offset).randbytes(4 * PAGE))


def copies(members, name):
    return sorted(members[name].data.parent.glob("etcd.damaged-*"))


def judged(*runs):
    return complaint_in([[parse_line(line) for line in run] for run in runs])


def assert_whole(members):
    for name in "abc":
        eventually(members[name].serves_reads)
        assert {members[name].client().get(key) for key in KEYS} == {VALUE}
    assert [peer.is_learner for peer in members["a"].client().peers()] == [False] * 3


def test_a_successor_rebuilds_the_volume_that_it_takes_and_keeps_the_newest_copy(members):
    start(members)
    overwrite(members, "b")
    damaged = (members["b"].data / "member/snap/db").read_bytes()
    members["b"].on_volume("etcd.damaged-20200101T000000Z/member").mkdir(parents=True)
    members.replace_machine("b")
    members.run_nodeup("b")
    assert_whole(members)
    (copy,) = copies(members, "b")
    assert (copy / "member/snap/db").read_bytes() == damaged


def test_the_agent_notices_damage_and_the_verdict_quotes_etcd(members):
    start(members)
    overwrite(members, "c")
    members.machines["c"].run("systemctl", "start", members["c"].unit)
    asked = []
    upkeep = Upkeep(members["c"], lambda: asked.append("rebuild"))
    eventually(lambda: upkeep.look() or asked)
    (problem,) = etcd_health(members.node("c")).problems
    assert "etcd main is down with damaged data" in problem and "invalid database" in problem


def test_with_no_quorum_or_no_room_nothing_is_touched(members, monkeypatch):
    start(members)
    overwrite(members, "a")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=PAGE))
        with pytest.raises(FatalError, match=r"invalid database.*Raise etcdMembers\[\]\.volumeSize"):
            members.run_nodeup("a")
    members.machines["b"].stop()
    with pytest.raises(SlipwayError, match=r"no quorum.*etcd_restore\.yml.*invalid database"):
        members.run_nodeup("a", seconds=6)
    assert not copies(members, "a") and not members["a"].is_blank


def test_a_single_member_is_left_for_a_restore(members):
    start(members, "a")
    overwrite(members, "a")
    with pytest.raises(FatalError, match=r"invalid database.*no other member.*Run etcd_restore\.yml"):
        members.run_nodeup("a")
    assert not copies(members, "a")


def test_a_bad_flag_is_quoted_and_rebuilds_nothing(members):
    start(members)
    for flags, words in (({"cipher-suites": "NONE"}, "NONE"), ({"no-such": "1"}, "not defined: -no-such")):
        members.configure("a", **flags)
        with pytest.raises(FatalError, match=f"etcd main keeps stopping. Its log says: .*{words}"):
            members.run_nodeup("a")
    members.configure("a")
    members.run_nodeup("a")
    assert not copies(members, "a")
    assert_whole(members)


@pytest.mark.parametrize(("differs", "named", "rebuilt"), [("c", None, "c"), ("", "b", "b")])
def test_under_a_corrupt_alarm_the_odd_member_is_rebuilt_and_writes_go_on(members, differs, named, rebuilt):
    start(members)
    if differs:
        file = members[differs].data / "member/snap/db"
        eventually(lambda: KEYS[0] in file.read_bytes())
        members.machines[differs].stop()
        file.write_bytes(file.read_bytes().replace(b"soundsound", b"soundwrong"))
        members.run_nodeup(differs)
    blamed = members[named].status().member_id if named else 0
    members["a"].client().waiting(10).call("maintenance/alarm", action="ACTIVATE", memberID=blamed, alarm="CORRUPT")
    eventually(lambda: all(members[name].serves_reads() and members[name].status().alarms for name in "abc"))
    health = etcd_health(members.node("a"))
    assert health.has_quorum and "alarm CORRUPT" in health.problems[0]

    asked = []
    keepers = [Upkeep(members[name], lambda name=name: asked.append(name)) for name in "abc"]
    for keeper in keepers:
        keeper.look()
    assert asked == [rebuilt]
    members.run_nodeup(rebuilt)
    eventually(lambda: [keeper.look() for keeper in keepers] and not members["a"].status().alarms)
    assert asked == [rebuilt]
    members.put("a", b"/after")
    assert_whole(members)


@pytest.mark.parametrize(
    ("lines", "is_damage"),
    [
        ([DAMAGED], True),
        (["2026-01-01 10:00:00.1 C | etcdserver: read wal error (walpb: crc mismatch) and cannot be repaired"], True),
        (["panic: runtime error: index out of range", *STORAGE_STACK], True),
        (["panic: runtime error", "", "goroutine 1 [running]:", "main.main()", *STORAGE_STACK], False),
        (["panic: cannot commit tx (write db: no space left on device)", *STORAGE_STACK], False),
        (["panic: cannot open database (cannot allocate memory)", *STORAGE_STACK], False),
        (['{"level":"fatal","msg":"discovery failed","error":"listen tcp: address already in use"}'], False),
    ],
)
def test_only_the_data_s_own_faults_count_as_damage(lines, is_damage):
    complaint = judged(lines, lines, ["starting"])
    assert (complaint.is_damage, complaint.is_repeated) == (is_damage, True)


def test_one_crash_is_not_repeated_and_an_old_one_is_forgotten():
    assert not judged(["ready"], [DAMAGED], ["starting"]).is_repeated
    assert not judged([DAMAGED], ["ready"], ["starting"]).is_damage
    assert not judged([DAMAGED], [DAMAGED], ["ready to serve client requests", "received terminated signal"]).is_damage


def test_a_line_that_etcd_sent_straight_to_the_journal_is_judged_by_its_priority():
    line = "read wal error (walpb: crc mismatch) and cannot be repaired"
    assert complaint_in([[parse_line(line, "2")]]).is_damage
    assert not complaint_in([[parse_line(line, "6")]]).is_damage


def test_a_member_that_starts_while_nodeup_looks_for_its_place_is_not_removed(members):
    members.start()
    with pytest.raises(SlipwayError, match="only just started"):
        members["a"]._rejoin(members["a"].status().cluster_id)
    assert members["a"].status().member_id in {peer.id for peer in members["b"].client().peers()}
