"""Addresses and ranges, also those that nobody knows yet."""

from __future__ import annotations

from enum import Enum, auto
from functools import cache
from ipaddress import ip_network
from typing import NamedTuple


class Sort(Enum):
    KNOWN = auto()
    # A public address that the cloud has yet to hand out. No list holds it, unless by this very label.
    UNLISTED = auto()
    # A host on the internet. Any list of public ranges may hold it.
    SOMEWHERE = auto()


class Span(NamedTuple):
    """Every address that something may have. A machine that is yet to start may have any of its subnet's."""

    label: str
    version: int
    low: int = 0
    high: int = 0
    sort: Sort = Sort.KNOWN

    @property
    def everything(self) -> bool:
        return self.sort == Sort.KNOWN and self.high - self.low + 1 == 1 << (32 if self.version == 4 else 128)

    @property
    def private(self) -> bool:
        return any(outer.holds(self) for outer in _PRIVATE)

    def holds(self, other: Span) -> bool:
        if self.sort == other.sort == Sort.KNOWN:
            return self.version == other.version and self.low <= other.low and other.high <= self.high
        return self.label == other.label or (self.everything and self.version == other.version)

    def meets(self, other: Span) -> bool:
        if self.sort == other.sort == Sort.KNOWN:
            return self.version == other.version and self.low <= other.high and other.low <= self.high
        return self.holds(other)

    def may_hold(self, other: Span) -> bool:
        public = self.sort == Sort.KNOWN and not self.private
        return other.sort == Sort.SOMEWHERE and self.version == other.version and public

    def named(self, label: str) -> Span:
        return self._replace(label=label)


@cache
def span(text: str) -> Span:
    network = ip_network(text, strict=False)
    return Span(text, network.version, int(network.network_address), int(network.broadcast_address))


def parsed(text: str) -> Span | None:
    try:
        return span(text)
    except ValueError:
        return None


def unlisted(label: str, version: int = 4) -> Span:
    return Span(label, version, sort=Sort.UNLISTED)


def public_address(text: str) -> Span:
    """`text` may be a reference."""
    return parsed(text) or unlisted(text)


def fixed_address(text: str, subnet: Span) -> Span:
    return parsed(text) or subnet.named(text)


def somewhere(label: str, version: int = 4) -> Span:
    return Span(label, version, sort=Sort.SOMEWHERE)


def stand_in(label: str, version: int, index: int) -> Span:
    """A range for a subnet whose own is not known, from space that no network uses."""
    size = 1 << (12 if version == 4 else 64)
    low = span("240.0.0.0/4" if version == 4 else "3fff::/20").low + index * size
    return Span(label, version, low, low + size - 1)


_PRIVATE = tuple(map(span, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")))
NAT64 = span("64:ff9b::/96")
