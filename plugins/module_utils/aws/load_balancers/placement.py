"""Where a balancer sits: its scheme, subnets and security groups. Both types follow the same rules."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..batches import filters
from ..placeholders import is_placeholder
from ..problems import repeated
from ..session import Aws, Json
from .model import LoadBalancer

REPLACE = "It needs replacing: create one under a new name, move the DNS records to it, then delete this one."
# A subnet or group that another task has just made may not be known to the balancers' service yet.
NOT_VISIBLE_YET = ("InvalidSecurityGroup", "InvalidSubnet", "SubnetNotFound", "AllocationIdNotFound")


def creation_problems(balancer: LoadBalancer) -> list[str]:
    missing = [option for option in ("scheme", "subnets") if getattr(balancer, option) is None]
    if not missing:
        return []
    return [f"there is no {balancer.type} balancer of that name. To create it, give {' and '.join(missing)}."]


def placement_problems(balancer: LoadBalancer, scheme: str, security_groups: Collection[str]) -> list[str]:
    """Return what AWS cannot change about an existing balancer."""
    problems = []
    if balancer.scheme not in (None, scheme):
        problems.append(f"it is {scheme}, and AWS cannot make it {balancer.scheme}. {REPLACE}")
    if balancer.security_groups is not None and security_groups and not balancer.security_groups:
        problems.append(
            "a balancer that has security groups must keep one. Name at least one, or leave the option out."
        )
    if balancer.security_groups and not security_groups and balancer.type == "network":
        problems.append(f"it was created without security groups, and AWS cannot add the first one later. {REPLACE}")
    return problems


def describe_subnets(aws: Aws, ids: Iterable[str]) -> dict[str, Json]:
    real = sorted(one for one in ids if not is_placeholder(one))
    found = aws.pages("ec2", "describe_subnets", "Subnets", Filters=filters({"subnet-id": real})) if real else []
    return {subnet["SubnetId"]: subnet for subnet in found}


def subnet_moves(aws: Aws, have: set[str], want: set[str]) -> tuple[list[set[str]], list[str]]:
    """Return the sets of subnets to pass through on the way to `want`, and any problems.

    A balancer has one subnet in a zone and never none at all, so a swap within a zone takes two moves.
    """
    if want <= have:
        return ([want] if want != have else []), []
    zones = {one: subnet["AvailabilityZone"] for one, subnet in describe_subnets(aws, have | want).items()}
    problems = [
        f"there is no {one} in {aws.region}. Check the id and the region."
        for one in sorted(want)
        if one not in zones and not is_placeholder(one)
    ]
    crowded = repeated(zones[one] for one in sorted(want) if one in zones)
    problems += [f"more than one of the subnets is in {zone}. Keep one for each zone." for zone in crowded]
    occupants = {zones[one]: one for one in have if one in zones}
    swaps = {new: occupants[zones[new]] for new in sorted(want - have) if zones.get(new) in occupants}
    moves = [have, have | (want - set(swaps))]
    for new, old in swaps.items():
        moves += [moves[-1] - {old}, (moves[-1] - {old}) | {new}]
    if not all(moves):
        problems.append("its only subnet cannot be swapped within the zone. First add a subnet in another zone.")
    moves.append(want)
    return [after for before, after in zip(moves, moves[1:]) if after != before], problems
