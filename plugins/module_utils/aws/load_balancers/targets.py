"""The targets of one target group."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable

from ..batches import batched
from ..placeholders import is_placeholder
from ..session import Aws, Json
from .model import TargetGroup
from .network_api import write
from .plan import BalancerPlan

_TARGETS_PER_CALL = 200
_PREFIXES = {"instance": "i-", "alb": "arn:"}


def plan_targets(plan: BalancerPlan, group: TargetGroup, settings: Json, arn: Callable[[], str]) -> None:
    """Register the missing targets, then deregister the others. `settings` has the group's port and target type."""
    if group.targets is None:
        return
    aws = plan.aws
    want: dict[str, Json] = {}
    for target in group.targets:
        plan.reject(_target_problems(target.id, settings["target_type"]), "target_group", group.name)
        description = {"Id": target.id, "Port": target.port or settings.get("port")}
        if target.availability_zone:
            description["AvailabilityZone"] = target.availability_zone
        want[_label(description)] = description
    have = {} if is_placeholder(arn()) else _registered(aws, arn(), settings.get("port"))
    if group.keep_other_targets:
        want = have | want
    plan.update("target_group", group.name, {"targets": sorted(have)}, {"targets": sorted(want)})

    def register(targets: list[Json]) -> None:
        # An instance is an invalid target until it runs.
        codes = ("InvalidTarget", "TargetGroupNotFound")
        aws.briefly(codes, "elbv2", "register_targets", TargetGroupArn=arn(), Targets=targets)

    for batch in batched((want[label] for label in want if label not in have), _TARGETS_PER_CALL):
        plan.defer(register, batch)
    for batch in batched((have[label] for label in have if label not in want), _TARGETS_PER_CALL):
        plan.defer(write, aws, "deregister_targets", TargetGroupArn=arn(), Targets=batch)


def _registered(aws: Aws, arn: str, port: int | None) -> dict[str, Json]:
    targets = []
    for entry in aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]:
        # A draining target is already deregistered, and comes back only by being registered again.
        if not entry.get("TargetHealth", {}).get("State", "").endswith("draining"):
            targets.append({"Port": port, **entry["Target"]})
    return {_label(target): target for target in targets}


def _label(target: Json) -> str:
    address = _address(target["Id"])
    host = f"[{address}]" if address and address.version == 6 else target["Id"]
    return f"{host}:{target['Port']}"


def _target_problems(target_id: str, target_type: str) -> list[str]:
    address = _address(target_id)
    fits = address is not None if target_type == "ip" else target_id.startswith(_PREFIXES.get(target_type, ""))
    if fits or is_placeholder(target_id):
        return []
    return [f"{target_id} cannot be a target in a group of type {target_type}. Correct it, or the target_type."]


def _address(target_id: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(target_id)
    except ValueError:
        return None
