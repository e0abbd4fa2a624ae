"""Versions of Kubernetes and etcd, as numbers that can be compared."""

import re


def numbers(version: str) -> tuple[int, ...]:
    """Return (1, 34, 3) for v1.34.3-rc.1 or a URL that ends with it, and () for text that is not a version."""
    match = re.match(r"v?(\d{1,9}(?:\.\d{1,9}){1,2})", version.rpartition("/")[2])
    return tuple(map(int, match[1].split("."))) if match else ()


def series(version: str) -> tuple[int, ...]:
    return numbers(version)[:2]


def minor_version(version: str) -> int:
    """Return 34 for 1.34.3, and 0 for text that is not a version."""
    parts = numbers(version)
    return parts[1] if parts else 0
