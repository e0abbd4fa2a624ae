"""Counting rules as AWS does, to find out beforehand whether a grant would be refused."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..session import Aws, Json
from .live import prefix_lists
from .permissions import DEFAULT_EGRESS, Permission, peer_kind
from .plan import RulePlan

# AWS's own lists report no size. They weigh little, except this one.
_CLOUDFRONT_WEIGHT = 55


def quota_problems(aws: Aws, plans: Sequence[RulePlan], labels: dict[str, str], new: set[str], quota: int) -> list[str]:
    """`new` holds the ids, so far placeholders, of the groups that the run creates."""
    growing = [plan for plan in plans if plan.grants]
    peers = {permission.peer for plan in growing for permission in (*plan.have, *plan.grants)}
    lists = prefix_lists(aws, (peer for peer in peers if peer_kind(peer) == "prefix_list"))
    problems = []
    for plan in growing:
        where = f"group {labels[plan.group_id]}, {plan.direction}"
        problems += [
            f"{where}: there is no prefix list {permission.peer} in {aws.region}. Check the id and the region."
            for permission in plan.grants
            if peer_kind(permission.peer) == "prefix_list" and permission.peer not in lists
        ]
        born_with = DEFAULT_EGRESS[:1] if plan.group_id in new and plan.direction == "egress" else ()
        together = {*plan.have, *plan.grants, *born_with}
        for family in ("IPv4", "IPv6"):
            peak = _count(together, family, lists, new)
            if peak <= quota or not _count(plan.grants, family, lists, new):
                continue
            if peak - _count(plan.revokes, family, lists, new) <= quota:
                cause = " until the old ones are revoked"
                fix = "Remove the old rules in a run of their own"
            else:
                cause = ""
                fix = "Merge ranges or spread the rules over more groups"
            problems.append(
                f"{where}: it would hold {peak} {family} rules{cause}, and the quota is {quota}. "
                f"{fix}, or have AWS raise the quota and set rule_quota to match."
            )
    return problems


def _count(permissions: Iterable[Permission], family: str, lists: dict[str, Json], new: set[str]) -> int:
    return sum(_weight(permission.peer, family, lists, new) for permission in permissions)


def _weight(peer: str, family: str, lists: dict[str, Json], new: set[str]) -> int:
    kind = peer_kind(peer)
    if kind == "group_id" or peer in new:
        return 1
    if peer not in lists:
        return int(family == ("IPv6" if kind == "ipv6" else "IPv4"))
    if lists[peer]["AddressFamily"] != family:
        return 0
    is_cloudfront = lists[peer].get("PrefixListName", "").endswith(".cloudfront.origin-facing")
    return int(lists[peer].get("MaxEntries") or (_CLOUDFRONT_WEIGHT if is_cloudfront else 1))
