"""What is wrong with a request for security groups, as far as that shows without asking AWS."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Sequence

from ..placeholders import placeholder_problems
from ..problems import located, range_problems
from ..tags import tag_problems
from .model import DIRECTIONS, Rule, SecurityGroup
from .permissions import ALL, WITH_PORTS, WITH_TYPES, peer_kind, protocol_name

_FORBIDDEN_IN_TEXT = re.compile(r"[^a-zA-Z0-9 ._\-:/()#,@\[\]+=&;{}!$*]")


def request_problems(groups: Sequence[SecurityGroup], vpc_id: str | None, check: bool) -> list[str]:
    problems = placeholder_problems([vpc_id], check)
    spellings: dict[str, str] = {}
    for group in groups:
        found = _group_problems(group, vpc_id) + placeholder_problems([group.id], check)
        if group.name and spellings.setdefault(group.name.lower(), group.name) != group.name:
            found.append(f"AWS takes this for the same name as {spellings[group.name.lower()]}. Use one spelling.")
        problems += located(f"group {group.label}".rstrip(), found)
        for direction in DIRECTIONS:
            for rule in group.rules(direction) or ():
                found = _traffic_problems(rule) + _peer_problems(rule.peer) + placeholder_problems([rule.peer], check)
                found += _text_problems("the description", rule.description)
                problems += located(f"group {group.label}, {direction} {rule.protocol} with {rule.peer}", found)
    return problems


def _group_problems(group: SecurityGroup, vpc_id: str | None) -> list[str]:
    problems = tag_problems(group.tags) + _text_problems("the description", group.description)
    if group.id:
        return problems
    if not group.name:
        return [*problems, "it has neither a name nor an id. Give one of them."]
    if peer_kind(group.name) != "group_name":
        problems.append("the name reads as an id or an address. Give an id as id, or choose another name.")
    if not vpc_id:
        problems.append("a name means nothing without a VPC. Give vpc_id.")
    return problems + _text_problems("the name", group.name)


def _text_problems(what: str, text: str | None) -> list[str]:
    problems = [f"{what} has {len(text)} characters. Shorten it to 255."] if text and len(text) > 255 else []
    forbidden = sorted(set(_FORBIDDEN_IN_TEXT.findall(text or "")))
    if forbidden:
        allowed = "letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*"
        problems.append(f"{what} holds {', '.join(map(repr, forbidden))}. AWS allows only {allowed}")
    return problems


def _traffic_problems(rule: Rule) -> list[str]:
    protocol = protocol_name(rule.protocol)
    first = rule.from_port
    last = rule.to_port
    if protocol in WITH_PORTS:
        if first is None:
            return [f"{protocol} needs ports. For every port, give 0-65535."]
        if last is not None and last < first:
            return [f"the range {first}-{last} runs backwards. Write {last}-{first}."]
        return range_problems("the port", first, 0, 65535) + range_problems("the port", last, 0, 65535)
    if protocol in WITH_TYPES:
        if first in (None, -1) and last not in (None, -1):
            return [f"the ICMP code {last} means nothing without a type. Give the type too."]
        return range_problems("the ICMP type", first, -1, 255) + range_problems("the ICMP code", last, -1, 255)
    if protocol == ALL or (protocol.isdecimal() and int(protocol) <= 255):
        return []
    return ["the protocol is unknown. Use tcp, udp, icmp, icmpv6, all, or a number from 0 to 255."]


def _peer_problems(peer: str) -> list[str]:
    if peer_kind(peer) == "group_id" and not re.fullmatch(r"sg-[\w-]+", peer):
        return ["this is not a security group's id. One looks like sg-0123456789abcdef0."]
    if peer_kind(peer) not in ("ipv4", "ipv6"):
        return []
    try:
        interface = ipaddress.ip_interface(peer)
    except ValueError:
        return ["this is not a valid CIDR. One looks like 192.0.2.0/24 or 2001:db8::/32."]
    host = f"{interface.ip}/{interface.max_prefixlen}"
    if "/" not in peer:
        return [f"the address has no prefix length. For that one host, write {host}."]
    if interface.ip != interface.network.network_address:
        return [f"the CIDR has host bits set. Write {interface.network} for the network, or {host} for the one host."]
    return []
