"""Tells which member's data is the damaged one, and sets that data aside."""

from __future__ import annotations

import json
import shutil
import time
from collections import Counter
from pathlib import Path

from ....common.errors import SlipwayError
from ..status import FatalError
from .client import CORRUPT, MemberStatus
from .local import LocalMember
from .room import in_mib, working_space

ASIDE = "etcd.damaged-"

# A hash of the keys, and the revisions that it spans.
Digest = tuple[int, int, int]


def holds_odd_data(member: LocalMember, status: MemberStatus) -> bool:
    """Tell whether this member is the one to rebuild under a CORRUPT alarm.

    Hashes decide, since etcd may name no member, or blame the sound ones when the leader is damaged. They can be
    compared because the alarm stops all writes.
    """
    local = _digest(member, member.address)
    others = Counter(filter(None, (_digest(member, address) for address in member.others)))
    if local is None or not others:
        return False
    common, count = others.most_common(1)[0]
    if count < member.quorum:
        return False
    if local != common:
        return True
    # The hashes leave out leases and much else, so the alarm is believed. Members that it names go one at a time.
    named = {alarm.member_id for alarm in status.alarms_of(CORRUPT)} & {peer.id for peer in member.client().peers()}
    return count == len(member.others) and status.member_id == min(named, default=None)


def disarm_if_all_agree(member: LocalMember, status: MemberStatus) -> bool:
    """Disarm CORRUPT alarms that name no present member, once all voters hold the same data. Return whether any was."""
    client = member.client()
    peers = client.peers()
    stale = [alarm for alarm in status.alarms_of(CORRUPT) if alarm.member_id not in {peer.id for peer in peers}]
    voters = [peer.address for peer in peers if not peer.is_learner]
    if not stale or len(voters) < max(member.quorum, 2):
        return False
    digests = {_digest(member, address) for address in voters}
    if len(digests) > 1 or None in digests:
        return False
    for alarm in stale:
        client.disarm(alarm)
    return True


def _digest(member: LocalMember, address: str) -> Digest | None:
    """Return None unless that member answers and has caught up."""
    if not member.serves_reads(address):
        return None
    try:
        # The JSON gateway of etcd 3.4 has no path to this call.
        answer = json.loads(member.etcdctl(address, "endpoint", "hashkv"))[0]["HashKV"]
    except SlipwayError:
        return None
    return answer.get("hash", 0), answer.get("compact_revision", 0), answer["header"]["revision"]


def set_aside(member: LocalMember, damage: str, new_size: int) -> Path:
    """Leave the member blank, and return where its data now is. That copy takes the place of any earlier one."""
    earlier = list(member.data.parent.glob(f"{ASIDE}*"))
    room = member.free_bytes + sum(file.stat().st_size for folder in earlier for file in folder.rglob("*"))
    if room < working_space(new_size):
        raise FatalError(
            f"{damage}. A sound copy needs {in_mib(working_space(new_size))} beside it, and the volume has "
            f"{in_mib(room)}. Raise etcdMembers[].volumeSize"
        )
    aside = member.on_volume(f"{ASIDE}{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}")
    member.host.run("systemctl", "stop", member.unit)
    member.data.rename(aside)
    for folder in earlier:
        shutil.rmtree(folder)
    # The unit keeps trying until nodeup permits it to start with no data.
    member.host.run("systemctl", "start", "--no-block", member.unit)
    return aside
