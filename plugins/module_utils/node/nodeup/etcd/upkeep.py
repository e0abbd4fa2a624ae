"""Looks after this machine's member of one etcd cluster: defragments it, disarms alarms and notices damage.

Members take turns with no lock, since neither a full etcd nor a copy of the store could hold one. Each sees every
member's status, and so they all work out the same order.
"""

from __future__ import annotations

import logging
import time
from typing import Callable

from .client import CORRUPT, NOSPACE, MemberStatus
from .damage import disarm_if_all_agree, holds_odd_data
from .local import LocalMember
from .room import MIB, NEARLY_FULL, has_room, in_mib, working_space

log = logging.getLogger(__name__)

# A defragmentation stalls the member, so it must free this much, and this share of the file.
WORTHWHILE_BYTES = 100 * MIB
WORTHWHILE_SHARE = 0.5
# Near the quota, this share will do.
URGENT_SHARE = 0.1
# How long a member leaves to each one before it, which may have no room or no agent to take its turn with.
TURN_SECONDS = 30
# Between two defragmentations of one member: as a rule, and while writes are refused.
REST_SECONDS = 600
SHORT_REST_SECONDS = 30
# Between two looks that are costly: at the journal, or at a hash of all the data.
SEARCH_SECONDS = 10


class Upkeep:
    def __init__(self, member: LocalMember, ask_for_rebuild: Callable[[], None]) -> None:
        self._member = member
        self._ask_for_rebuild = ask_for_rebuild
        self._searched_at = float("-inf")
        self._defragmented_at = float("-inf")
        self._defragmented_revision = 0
        self._waiting_since: float | None = None

    def look(self) -> None:
        """Do what is due. With nothing wrong, this costs one request to the member itself."""
        member = self._member
        if not member.has_volume or member.is_blank:
            return
        status = member.status()
        if status is None or status.alarms_of(CORRUPT):
            self._search_for_damage(status)
        elif status.alarms_of(NOSPACE) and disarm_if_there_is_room(member):
            return
        elif self._is_rested(status) and self._is_worthwhile(member.address, status):
            self._take_turn(status)
        else:
            self._waiting_since = None

    def _search_for_damage(self, status: MemberStatus | None) -> None:
        member = self._member
        if time.monotonic() - self._searched_at < SEARCH_SECONDS or not member.others:
            return
        if status is None:
            complaint = member.complaint()
            if complaint.is_damage and complaint.is_repeated:
                log.info("etcd %s has damaged data. Its log says: %s", member.cluster, complaint.text)
                self._ask_for_rebuild()
        elif disarm_if_all_agree(member, status):
            log.info("Disarmed the alarm CORRUPT of etcd %s: its members hold the same data", member.cluster)
        elif holds_odd_data(member, status):
            log.info("etcd %s has the alarm CORRUPT, and this member is at fault", member.cluster)
            self._ask_for_rebuild()
        self._searched_at = time.monotonic()

    def _is_rested(self, status: MemberStatus) -> bool:
        rest = SHORT_REST_SECONDS if status.alarms_of(NOSPACE) else REST_SECONDS
        return time.monotonic() - self._defragmented_at > rest and status.revision != self._defragmented_revision

    def _is_worthwhile(self, address: str, status: MemberStatus) -> bool:
        waste = status.size - status.size_in_use
        if status.alarms_of(NOSPACE):
            # Until the old revisions are compacted away, the waste is not known.
            return not has_room(status.size, self._member.client(address).quota())
        if waste < max(MIB, URGENT_SHARE * status.size):
            return False
        if waste >= max(WORTHWHILE_BYTES, WORTHWHILE_SHARE * status.size):
            return True
        return status.size > NEARLY_FULL * self._member.client(address).quota()

    def _take_turn(self, local: MemberStatus) -> None:
        member = self._member
        others = member.statuses(member.others)
        if local.is_learner or len(others) < len(member.others) or member.free_bytes < working_space(local.size_in_use):
            self._waiting_since = None
            return
        if self._waiting_since is None:
            self._waiting_since = time.monotonic()
        ahead = [
            address
            for address, status in others.items()
            if _place(status) < _place(local) and self._is_worthwhile(address, status)
        ]
        if time.monotonic() - self._waiting_since < TURN_SECONDS * len(ahead):
            return
        # A member that is being defragmented gives its status, but serves no read.
        if all(map(member.serves_reads, (member.address, *others))):
            self._defragment(local, list(others.values()))

    def _defragment(self, local: MemberStatus, others: list[MemberStatus]) -> None:
        member = self._member
        client = member.client()
        self._waiting_since = None
        self._defragmented_at = time.monotonic()
        if local.alarms_of(NOSPACE):
            # The API server compacts only after a write of its own, which the alarm refuses.
            client.compact(local.revision)
        if local.is_leader and others:
            client.move_leader(others[0].member_id)
        client.defragment()
        self._defragmented_revision = local.revision
        sizes = in_mib(local.size), in_mib(client.status().size)
        log.info("Defragmented etcd %s, from %s to %s", member.cluster, *sizes)
        disarm_if_there_is_room(member)


def disarm_if_there_is_room(member: LocalMember) -> bool:
    """Disarm NOSPACE once every member that answers has room under its own quota. Return whether it was disarmed."""
    client = member.client()
    alarms = client.status().alarms_of(NOSPACE)
    if not alarms:
        return False
    # A member that is down must not keep the others from writing. If it comes back full, it raises the alarm again.
    for address, status in member.statuses([member.address, *member.others]).items():
        if not has_room(status.size, member.client(address).quota()):
            return False
    for alarm in alarms:
        client.disarm(alarm)
    log.info("Disarmed the alarm NOSPACE of etcd %s: its members have room", member.cluster)
    return True


def _place(status: MemberStatus) -> tuple[bool, int]:
    """Order the members' turns. The leader comes last."""
    return status.is_leader, status.member_id
