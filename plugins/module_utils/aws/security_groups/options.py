"""The options of `security_group_rules`, and their conversion to the model."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..problems import located, refuse
from ..session import Json
from ..task import STATE_OPTION, from_options
from .model import DEFAULT_RULE_QUOTA, DIRECTIONS, Rule, SecurityGroup
from .permissions import WITH_PORTS, WITH_TYPES, protocol_name

_RULES: Json = {
    "type": "list",
    "elements": "dict",
    "options": {
        "protocol": {"type": "str", "default": "tcp"},
        "ports": {"type": "list", "elements": "str"},
        "icmp_type": {"type": "int"},
        "icmp_code": {"type": "int"},
        "peers": {"type": "list", "elements": "str", "required": True},
        "description": {"type": "str"},
        "state": STATE_OPTION,
    },
}
OPTIONS: Json = {
    "vpc_id": {"type": "str"},
    "groups": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "name": {"type": "str"},
            "id": {"type": "str"},
            "description": {"type": "str"},
            "tags": {"type": "dict"},
            "ingress": _RULES,
            "egress": _RULES,
        },
    },
    "rule_quota": {"type": "int", "default": DEFAULT_RULE_QUOTA},
}


def groups_from(params: Json) -> list[SecurityGroup]:
    problems = []
    for group in params["groups"]:
        for direction in DIRECTIONS:
            for number, entry in enumerate(group[direction] or (), 1):
                where = f"group {group['name'] or group['id']}, {direction} entry {number}"
                problems += located(where, _problems(entry))
    refuse(problems)
    groups = [group | {direction: _rules(group[direction]) for direction in DIRECTIONS} for group in params["groups"]]
    return [from_options(SecurityGroup, group, {}) for group in groups]


def _problems(entry: Json) -> Iterator[str]:
    protocol = protocol_name(entry["protocol"])
    for port in entry["ports"] or ():
        if not re.fullmatch(r"\s*\d+\s*(-\s*\d+\s*)?", port or ""):
            yield f"{port!r} is not a port or a range. Write 443, or 8000-8080."
    if entry["ports"] is not None and protocol not in WITH_PORTS:
        yield f"AWS would ignore ports for the protocol {entry['protocol']}. Leave them out, or use tcp or udp."
    if protocol not in WITH_TYPES and (entry["icmp_type"], entry["icmp_code"]) != (None, None):
        yield "icmp_type and icmp_code are for ICMP. Set protocol to icmp or icmpv6."
    if not all(entry["peers"]):
        yield "one of the peers is empty. Remove it."


def _rules(entries: list[Json] | None) -> list[Rule] | None:
    if entries is None:
        return None
    return [
        Rule(entry["protocol"], peer, first, last, entry["description"], absent=entry["state"] == "absent")
        for entry in entries
        for first, last in _ranges(entry)
        for peer in entry["peers"]
    ]


def _ranges(entry: Json) -> list[tuple[int | None, int | None]]:
    if entry["ports"] is None:
        return [(entry["icmp_type"], entry["icmp_code"])]
    bounds = (port.split("-") for port in entry["ports"])
    return [(int(ends[0]), int(ends[-1])) for ends in bounds]
