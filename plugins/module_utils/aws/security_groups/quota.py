"""Counting rules as AWS does, to find out beforehand whether a grant would be refused."""

from collections.abc import Iterator, Sequence

from ..session import Aws, Json
from .live import prefix_lists
from .permissions import DEFAULT_EGRESS, peer_kind
from .plan import RulePlan

# AWS's own lists report no size. Each is counted as one rule, except CloudFront's.
_CLOUDFRONT_WEIGHT = 55


def quota_problems(
    aws: Aws, plans: Sequence[RulePlan], labels: dict[str, str], new: set[str], quota: int
) -> Iterator[str]:
    """Yield the grants that would not fit. `new` holds the placeholder ids of the groups that the run creates."""
    growing = [plan for plan in plans if plan.grants]
    peers = {permission.peer for plan in growing for permission in (*plan.have, *plan.grants)}
    lists = prefix_lists(aws, (peer for peer in peers if peer_kind(peer) == "prefix_list"))
    for plan in growing:
        where = f"group {labels[plan.group_id]}, {plan.direction}"
        for peer in (permission.peer for permission in plan.grants):
            if peer_kind(peer) == "prefix_list" and peer not in lists:
                yield f"{where}: there is no prefix list {peer} in {aws.region}. Check the id and the region."
        together = {*plan.have, *plan.grants}
        if plan.group_id in new and plan.direction == "egress":
            together.add(DEFAULT_EGRESS[0])
        for family in ("IPv4", "IPv6"):
            weights = {permission: _weight(permission.peer, family, lists, new) for permission in together}
            peak = sum(weights.values())
            if peak <= quota or not any(weights[permission] for permission in plan.grants):
                continue
            if peak - sum(weights[permission] for permission in plan.revokes) <= quota:
                cause = " until the old ones are revoked"
                fix = "Remove the old rules in a run of their own"
            else:
                cause = ""
                fix = "Merge ranges or spread the rules over more groups"
            yield (
                f"{where}: it would hold {peak} {family} rules{cause}, and the quota is {quota}. "
                f"{fix}, or have AWS raise the quota and set rule_quota to match."
            )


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
