"""The target groups of one Network balancer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial

from ...common.changes import Change
from ..ownership import Ownership
from ..placeholders import placeholder
from ..session import Aws, Json
from ..tags import tag_list
from .model import HealthCheck, LoadBalancer, TargetGroup
from .network_api import PAGE_SIZE, delete, plan_attributes, write
from .plan import Steps
from .targets import plan_targets
from .validation import spelled

# One owner may have several balancers, and a group that no listener uses is tied to none of them.
BALANCER_TAG = "slipway:load-balancer"

_KIND = "target_group"
_FIXED_FIELDS = {
    "protocol": "Protocol",
    "port": "Port",
    "target_type": "TargetType",
    "ip_address_type": "IpAddressType",
}
_HEALTH_FIELDS = {
    "protocol": "HealthCheckProtocol",
    "port": "HealthCheckPort",
    "path": "HealthCheckPath",
    "interval": "HealthCheckIntervalSeconds",
    "timeout": "HealthCheckTimeoutSeconds",
    "healthy_threshold": "HealthyThresholdCount",
    "unhealthy_threshold": "UnhealthyThresholdCount",
}
_NEW_NAME = "Give the group a new name: its listeners then move over in place."


class TargetGroups:
    """Plans the groups, and tells the listeners what they can forward to."""

    def __init__(self, aws: Aws, steps: Steps, balancer: LoadBalancer, ownership: Ownership) -> None:
        self._aws = aws
        self._steps = steps
        self._balancer = balancer
        self._ownership = ownership
        needed = balancer.target_groups is not None or balancer.listeners is not None
        # Asking by name fails as a whole when one is missing, and would not find the groups to purge.
        found = aws.pages("elbv2", "describe_target_groups", "TargetGroups", PageSize=PAGE_SIZE) if needed else []
        self.live: dict[str, Json] = {group["TargetGroupName"]: group for group in found}
        self.listed = {group.name: group for group in balancer.target_groups or ()}
        self.arns = {name: placeholder(_KIND, name) for name in self.listed}
        self.arns.update((name, group["TargetGroupArn"]) for name, group in self.live.items())
        self._names = {arn: name for name, arn in self.arns.items()}

    def name_of(self, name_or_arn: str) -> str:
        return self._names.get(name_or_arn, name_or_arn)

    def settings(self, name: str) -> Json:
        """Return what cannot change about a group, as it is or as it will be created."""
        if name in self.live:
            return {"ip_address_type": "ipv4"} | {
                field: self.live[name][key] for field, key in _FIXED_FIELDS.items() if key in self.live[name]
            }
        return {"protocol": "TCP", "target_type": "instance"} | _stated(self.listed[name])

    def purge_candidates(self, balancer_arn: str | None, vpc_id: str | None) -> list[str]:
        """Return the unlisted groups that might be this owner's, which only their tags can tell."""
        if self._balancer.target_groups is None or self._ownership.purge == "none" or not self._ownership.owner:
            return []
        return [
            name
            for name, group in sorted(self.live.items())
            if name not in self.listed
            and group.get("VpcId") == vpc_id
            and set(group.get("LoadBalancerArns", ())) <= {balancer_arn}
        ]

    def misplacement(self, name: str, balancer_arn: str | None, vpc_id: str | None) -> list[str]:
        """Return why an existing group cannot serve this balancer."""
        group = self.live.get(name, {})
        others = [arn for arn in group.get("LoadBalancerArns", ()) if arn != balancer_arn]
        if others:
            return [f"it serves {others[0]}, and can serve only one balancer. Use another name."]
        if group and vpc_id and group.get("VpcId") != vpc_id:
            return [f"it is in {group.get('VpcId')}, and the balancer in {vpc_id}. Use another name."]
        return []

    def plan(self, tags: dict[str, dict[str, str]], guard_tags: Sequence[str], vpc_id: Callable[[], str]) -> None:
        for name, group in sorted(self.listed.items()):
            live = self.live.get(name)
            existing_arn = live["TargetGroupArn"] if live else None
            health = _wanted_health(group.health_check or HealthCheck())
            wanted_tags = {**self._balancer.tags, **group.tags}
            self._steps.object_to(f"target group {name}", self._problems(group, health))
            if live:
                self._plan_update(
                    live,
                    health,
                    self._steps.retag(_KIND, name, tags.get(live["TargetGroupArn"], {}), wanted_tags, guard_tags),
                )
            else:
                extras = {key: value for key, value in (("health_check", health), ("tags", wanted_tags)) if value}
                self._steps.note(Change("create", _KIND, name, None, self.settings(name) | extras))
                self._steps.then(self._create, name, self.settings(name), health, wanted_tags, vpc_id)
            arn = partial(self.arns.__getitem__, name)
            plan_attributes(self._aws, self._steps, _KIND, name, group.attributes, existing_arn, arn)
            plan_targets(self._aws, self._steps, group, {"port": None} | self.settings(name), existing_arn, arn)

    def plan_purge(self, unused: Sequence[str], tags: dict[str, dict[str, str]]) -> None:
        for name in unused:
            found = tags.get(self.arns[name], {})
            if self._ownership.owns(found) and found.get(BALANCER_TAG) == self._balancer.name:
                self._steps.note(Change("delete", _KIND, name, self.settings(name), None))
                self._steps.then(delete, self._aws, "delete_target_group", TargetGroupArn=self.arns[name])

    def _problems(self, group: TargetGroup, health: Json) -> list[str]:
        settings = self.settings(group.name)
        problems = [
            f"its {field} is {settings.get(field)}, and AWS cannot change that to {value}. {_NEW_NAME}"
            for field, value in _stated(group).items()
            if settings.get(field) != value
        ]
        if group.name not in self.live and group.port is None:
            problems.append("there is no target group of that name. To create it, give its port.")
        protocol = health.get("protocol") or self.live.get(group.name, {}).get("HealthCheckProtocol", "TCP")
        if protocol == "TCP" and ("path" in health or "success_codes" in health):
            problems.append("a TCP health check has no path or success codes. Set its protocol to HTTP or HTTPS.")
        preserves = str(group.attributes.get("preserve_client_ip.enabled")).lower()
        if preserves == "false" and "UDP" in settings.get("protocol", ""):
            problems.append("a UDP group always preserves the client's address. Leave that attribute out.")
        return problems

    def _plan_update(self, live: Json, health: Json, tags: dict[str, str]) -> None:
        have = {field: live.get(key) for field, key in _HEALTH_FIELDS.items()}
        have["success_codes"] = live.get("Matcher", {}).get("HttpCode")
        arn = live["TargetGroupArn"]
        if self._steps.update_entries(_KIND, live["TargetGroupName"], "health_check", have, health):
            self._steps.then(write, self._aws, "modify_target_group", TargetGroupArn=arn, **_health_params(health))
        if tags:
            self._steps.then(write, self._aws, "add_tags", ResourceArns=[arn], Tags=tag_list(tags))

    def _create(self, name: str, settings: Json, health: Json, tags: dict[str, str], vpc_id: Callable[[], str]) -> None:
        marks = self._ownership.tags and {**self._ownership.tags, BALANCER_TAG: self._balancer.name}
        created = write(
            self._aws,
            "create_target_group",
            Name=name,
            VpcId=vpc_id(),
            Tags=tag_list(tags | marks) or None,
            **{_FIXED_FIELDS[field]: value for field, value in settings.items()},
            **_health_params(health),
        )
        self.arns[name] = created["TargetGroups"][0]["TargetGroupArn"]


def _stated(group: TargetGroup) -> Json:
    fields = {field: getattr(group, field) for field in _FIXED_FIELDS} | {
        "protocol": spelled(group.protocol, "network")
    }
    return {field: value for field, value in fields.items() if value is not None}


def _wanted_health(check: HealthCheck) -> Json:
    fields = asdict(check) | {"protocol": spelled(check.protocol, "network"), "port": check.port and str(check.port)}
    return {field: value for field, value in fields.items() if value is not None}


def _health_params(health: Json) -> Json:
    params = {key: health[field] for field, key in _HEALTH_FIELDS.items() if field in health}
    return params | ({"Matcher": {"HttpCode": health["success_codes"]}} if "success_codes" in health else {})
