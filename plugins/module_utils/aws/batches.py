"""Splitting long lists into batches that fit in one call to AWS."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")

# EC2 takes 200 values in all of a call's filters together; this leaves room for the other filters.
FILTER_VALUES = 190


def batched(items: Iterable[Item], size: int) -> list[list[Item]]:
    """Split `items` into lists of at most `size`. No items give no list, and so no call."""
    everything = list(items)
    return [everything[start : start + size] for start in range(0, len(everything), size)]


def filters(values: dict[str, str | list[str]]) -> list[dict[str, Any]]:
    """Return EC2's `Filters`, from such as `{"vpc-id": "vpc-1", "group-name": ["a", "b"]}`."""
    return [{"Name": name, "Values": [value] if isinstance(value, str) else value} for name, value in values.items()]
