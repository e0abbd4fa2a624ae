"""The options of `security_group_rules`, and what they mean."""

from __future__ import annotations

import re

from ..problems import located, refuse
from ..session import Json
from ..task import STATE_OPTION, text_tags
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

_PORT_RANGE = re.compile(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?")


def groups_from(params: Json) -> list[SecurityGroup]:
    refuse(
        problem
        for group in params["groups"]
        for direction in DIRECTIONS
        for number, entry in enumerate(group[direction] or (), 1)
        for problem in located(f"group {group['name'] or group['id']}, {direction} entry {number}", _problems(entry))
    )
    return [
        SecurityGroup(
            group["name"],
            group["id"],
            group["description"],
            text_tags(group["tags"]),
            _rules(group["ingress"]),
            _rules(group["egress"]),
        )
        for group in params["groups"]
    ]


def _problems(entry: Json) -> list[str]:
    protocol = protocol_name(entry["protocol"])
    problems = [
        f"{port!r} is not a port or a range. Write 443, or 8000-8080."
        for port in entry["ports"] or ()
        if not _PORT_RANGE.fullmatch(port or "")
    ]
    if entry["ports"] is not None and protocol not in WITH_PORTS:
        problems.append(
            f"AWS would ignore ports for the protocol {entry['protocol']}. Leave them out, or use tcp or udp."
        )
    if protocol not in WITH_TYPES and (entry["icmp_type"], entry["icmp_code"]) != (None, None):
        problems.append("icmp_type and icmp_code are for ICMP. Set protocol to icmp or icmpv6.")
    if not all(entry["peers"]):
        problems.append("one of the peers is empty. Remove it.")
    return problems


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
