"""Versions of Kubernetes and etcd, as numbers that can be compared."""

from __future__ import annotations

import re


def numbers(version: str) -> tuple[int, ...]:
    """Return (1, 34, 3) for v1.34.3-rc.1 or for a release's URL that ends so, and () for what is no version."""
    found = re.match(r"v?(\d{1,9}(?:\.\d{1,9}){1,2})", version.rpartition("/")[2])
    return tuple(map(int, found[1].split("."))) if found else ()


def series(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]


def minor_version(version: str) -> int:
    """Return 0 for what is no version."""
    return numbers(version)[1] if numbers(version) else 0
