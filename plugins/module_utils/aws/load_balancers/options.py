"""The options of `lb_listeners`, and what they mean."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from ..session import Json
from ..task import STATE_OPTION, text_tags
from .model import AccessLogs, HealthCheck, Listener, LoadBalancer, Subnet, Target, TargetGroup
from .validation import ALPN_POLICIES

Item = TypeVar("Item")

_STRINGS: Json = {"type": "list", "elements": "str"}
_HEALTH_CHECK: Json = {
    "protocol": {"type": "str"},
    "port": {"type": "str"},
    "path": {"type": "str"},
    "interval": {"type": "int"},
    "timeout": {"type": "int"},
    "healthy_threshold": {"type": "int"},
    "unhealthy_threshold": {"type": "int"},
}
_LISTENER: Json = {
    "port": {"type": "int", "required": True},
    "protocol": {"type": "str"},
    "target_group": {"type": "str"},
    "instance_port": {"type": "int"},
    "instance_protocol": {"type": "str"},
    "certificates": _STRINGS,
    "ssl_policy": {"type": "str"},
    "alpn_policy": {"type": "str", "choices": list(ALPN_POLICIES)},
    "attributes": {"type": "dict"},
    "state": STATE_OPTION,
}
_TARGET: Json = {"id": {"type": "str", "required": True}, "port": {"type": "int"}, "availability_zone": {"type": "str"}}
_TARGET_GROUP: Json = {
    "name": {"type": "str", "required": True},
    "port": {"type": "int"},
    "protocol": {"type": "str"},
    "target_type": {"type": "str", "choices": ["instance", "ip", "alb"]},
    "ip_address_type": {"type": "str", "choices": ["ipv4", "ipv6"]},
    "health_check": {"type": "dict", "options": {**_HEALTH_CHECK, "success_codes": {"type": "str"}}},
    "attributes": {"type": "dict"},
    "targets": {"type": "list", "elements": "dict", "options": _TARGET},
    "tags": {"type": "dict"},
}
_SUBNET_MAPPING: Json = {
    "id": {"type": "str", "required": True},
    "allocation_id": {"type": "str"},
    "private_address": {"type": "str"},
}
_ACCESS_LOGS: Json = {
    "enabled": {"type": "bool", "default": True},
    "bucket": {"type": "str"},
    "prefix": {"type": "str"},
    "interval": {"type": "int", "choices": [5, 60]},
}
OPTIONS: Json = {
    "name": {"type": "str", "required": True},
    "type": {"type": "str", "choices": ["network", "classic"], "default": "network"},
    "scheme": {"type": "str", "choices": ["internet-facing", "internal"]},
    "subnets": _STRINGS,
    "subnet_mappings": {"type": "list", "elements": "dict", "options": _SUBNET_MAPPING},
    "security_groups": _STRINGS,
    "listeners": {"type": "list", "elements": "dict", "options": _LISTENER},
    "cross_zone": {"type": "bool"},
    "access_logs": {"type": "dict", "options": _ACCESS_LOGS},
    "tags": {"type": "dict"},
    "target_groups": {"type": "list", "elements": "dict", "options": _TARGET_GROUP},
    "ip_address_type": {"type": "str", "choices": ["ipv4", "dualstack"]},
    "attributes": {"type": "dict"},
    "health_check": {"type": "dict", "options": _HEALTH_CHECK},
    "instances": _STRINGS,
    "idle_timeout": {"type": "int"},
    "draining_timeout": {"type": "int"},
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 600},
}


def balancer_from(params: Json) -> LoadBalancer:
    subnets = params["subnet_mappings"] if params["subnets"] is None else [{"id": one} for one in params["subnets"]]
    return LoadBalancer(
        params["name"],
        params["type"],
        scheme=params["scheme"],
        subnets=_each(subnets, lambda entry: Subnet(**entry)),
        security_groups=params["security_groups"],
        listeners=_each(params["listeners"], _listener),
        cross_zone=params["cross_zone"],
        access_logs=AccessLogs(**params["access_logs"]) if params["access_logs"] else None,
        tags=text_tags(params["tags"]),
        target_groups=_each(params["target_groups"], _target_group),
        ip_address_type=params["ip_address_type"],
        attributes=params["attributes"] or {},
        health_check=_health_check(params),
        instances=params["instances"],
        idle_timeout=params["idle_timeout"],
        draining_timeout=params["draining_timeout"],
    )


def _each(entries: list[Json] | None, convert: Callable[[Json], Item]) -> list[Item] | None:
    """An omitted list stays omitted, which is not the same as empty."""
    return None if entries is None else [convert(entry) for entry in entries]


def _listener(entry: Json) -> Listener:
    fields: Json = entry | {"attributes": entry["attributes"] or {}}
    state = fields.pop("state")
    return Listener(**fields, absent=state == "absent")


def _target_group(entry: Json) -> TargetGroup:
    converted: Json = {
        "health_check": _health_check(entry),
        "attributes": entry["attributes"] or {},
        "targets": _each(entry["targets"], lambda target: Target(**target)),
        "tags": text_tags(entry["tags"]),
    }
    return TargetGroup(**entry | converted)


def _health_check(entry: Json) -> HealthCheck | None:
    return HealthCheck(**entry["health_check"]) if entry["health_check"] else None
