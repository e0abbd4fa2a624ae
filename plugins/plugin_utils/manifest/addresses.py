"""Address ranges in a manifest."""

from __future__ import annotations

import ipaddress
import re

from .section import Section

IPV6_SUBNET_PREFIXES = range(44, 65, 4)

_PLACE_IN_BLOCK = re.compile(r"/(\d{1,3})#([0-9a-f]{1,5})", re.ASCII)


def cidr(section: Section, key: str, default: str = "", version: int | None = 4) -> str:
    """Return a range of that IP version, or with None of either; or the default, for one that is absent or wrong."""
    return one_range(section, key, section.text(key), version) or default if section.text(key) else default


def one_range(section: Section, key: str, text: str, version: int | None = 4) -> str:
    network = _network(section, key, text)
    if network and version not in (None, ipaddress.ip_network(network).version):
        section.error(key, "cidr", f"{text} is not an IPv{version} range, and this must be one. Correct it.")
        return ""
    return network


def ipv6_subnet(section: Section, key: str) -> str:
    """Return a range, or a place in the VPC's block: /64#a is the eleventh /64."""
    text = section.text(key).strip().lower()
    place = _PLACE_IN_BLOCK.fullmatch(text)
    if text.startswith("/") and not place:
        section.error(key, "cidr", f"{text!r} is not a place in the VPC's IPv6 block. Write it like /64#1.")
        return ""
    value = text if place else cidr(section, key, version=6)
    if value and int(place[1] if place else value.partition("/")[2]) not in IPV6_SUBNET_PREFIXES:
        section.error(key, "cidr", f"AWS takes IPv6 subnets of /44 to /64, in steps of 4, not {text}. Use a /64.")
        return ""
    return value


def is_place_in_block(ipv6_cidr: str) -> bool:
    return ipv6_cidr.startswith("/")


def within_block(ipv6_cidr: str, block: str) -> str:
    """Return a subnet's range in a VPC's IPv6 block, or an empty string if the block does not hold it."""
    place = _PLACE_IN_BLOCK.fullmatch(ipv6_cidr)
    outer = ipaddress.IPv6Network(block)
    if place is None:
        return ipv6_cidr if inside(ipv6_cidr, block) else ""
    length = int(place[1])
    index = int(place[2], 16)
    if length < outer.prefixlen or index >> (length - outer.prefixlen):
        return ""
    return f"{outer[index << (outer.max_prefixlen - length)]}/{length}"


def access_list(section: Section, key: str) -> tuple[str, ...]:
    """Ranges of either family, and prefix lists."""
    return tuple(dict.fromkeys(filter(None, (_peer(section, key, text) for text in section.texts(key)))))


def overlap(first: str, second: str) -> bool:
    return ipaddress.ip_network(first).overlaps(ipaddress.ip_network(second))


def inside(inner: str, outer: str) -> bool:
    small = ipaddress.ip_network(inner)
    large = ipaddress.ip_network(outer)
    return small[0] in large and small[-1] in large


def _peer(section: Section, key: str, text: str) -> str:
    if not text.startswith("pl-"):
        return _network(section, key, text)
    if not re.fullmatch(r"pl-[0-9a-f]+", text):
        section.error(key, "value", f"{text!r} is not a prefix list's id. Write it like pl-0123abcd.")
        return ""
    return text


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
