"""Address ranges in a manifest."""

from __future__ import annotations

import ipaddress
import re

from .section import Section


def cidr(section: Section, key: str, default: str = "") -> str:
    """Return an IPv4 range; or the default, for one that is absent or wrong."""
    return ipv4_range(section, key, section.text(key)) or default if section.text(key) else default


def ipv4_range(section: Section, key: str, text: str) -> str:
    network = _network(section, key, text)
    if ":" in network:
        section.error(key, "unsupported", f"{text} is IPv6, and Slipway builds IPv4 networks. Use an IPv4 range.")
        return ""
    return network


def access_list(section: Section, key: str) -> tuple[str, ...]:
    """Ranges of either family, and prefix lists."""
    entries = (text if re.fullmatch(r"pl-\w+", text) else _network(section, key, text) for text in section.texts(key))
    return tuple(dict.fromkeys(filter(None, entries)))


def overlap(first: str, second: str) -> bool:
    return ipaddress.ip_network(first).overlaps(ipaddress.ip_network(second))


def inside(inner: str, outer: str) -> bool:
    return ipaddress.IPv4Network(inner).subnet_of(ipaddress.IPv4Network(outer))


def _network(section: Section, key: str, text: str) -> str:
    try:
        given = ipaddress.ip_interface(text.strip())
    except ValueError:
        section.error(key, "cidr", f"{text!r} is not an address range. Write it like 192.0.2.0/24.")
        return ""
    single = f"{given.ip}/{given.max_prefixlen}"
    if "/" not in text:
        section.error(key, "cidr", f"{text} has no prefix length. For that one address, write {single}.")
    elif given.ip != given.network.network_address:
        message = f"{text} has bits set past its prefix, and would mean {given.network}. Write that, or {single}."
        section.error(key, "cidr", message)
    else:
        return str(given.network)
    return ""
