"""Refuses a new quota that etcd's data does not fit in. One member with such a quota stops every member's writes."""

import re

from ....common.contract import paths
from ..status import FatalError
from .member import EtcdMember
from .room import DEFAULT_QUOTA, MIB, NEARLY_FULL, QUOTA_FLAG, QUOTA_SETTING, has_room, in_mib

# The database's file is at most this much longer than the size that etcd counts.
FILE_SLACK_BYTES = 16 * MIB


def require_room(member: EtcdMember) -> None:
    """Check the quota before the unit is written. The one in force is accepted, so that a full member can start."""
    quota = int(str(member.flags.get(QUOTA_FLAG, 0))) or DEFAULT_QUOTA
    unit = member.host.read(f"{paths.UNITS}/{member.unit}")
    if unit is not None and quota == _quota_in(unit.decode()):
        return
    if member.is_blank and member.record() is None:
        return
    size = _size(member, quota, is_new_machine=unit is None)
    if not has_room(size, quota):
        raise FatalError(
            f"etcd {member.cluster} holds {in_mib(size)}, so with a quota of {in_mib(quota)} it would refuse writes. "
            f"Set {QUOTA_SETTING} to {int(size / NEARLY_FULL)} or more"
        )


def _quota_in(unit: str) -> int:
    match = re.search(rf"--{QUOTA_FLAG}=(\d+)", unit)
    return (int(match[1]) if match else 0) or DEFAULT_QUOTA


def _size(member: EtcdMember, quota: int, *, is_new_machine: bool) -> int:
    """Return the size that the quota must hold, or 0 if the quota may be the one in force."""
    if local := member.status():
        return local.size
    for address, status in member.statuses(member.others).items():
        return 0 if member.client(address).quota() == quota else status.size
    file = member.data / "member/snap/db"
    if is_new_machine or not file.exists():
        return 0
    return max(file.stat().st_size - FILE_SLACK_BYTES, 0)
