"""Stand-ins, such as `${load_balancer.api}`, for the ids and addresses of what check mode did not create."""

from __future__ import annotations

import re
from collections.abc import Iterable

_PLACEHOLDER = re.compile(r"\$\{[^}]+\}")


def placeholder(kind: str, name: str) -> str:
    return f"${{{kind}.{name}}}"


def is_placeholder(value: str | None) -> bool:
    return value is not None and _PLACEHOLDER.search(value) is not None


def placeholder_problems(values: Iterable[str | None], check: bool) -> list[str]:
    """Outside check mode a placeholder is a mistake, and must not reach AWS."""
    found = [] if check else [value for value in values if is_placeholder(value)]
    return [f"{value} is a placeholder, which only check mode accepts. Give the real value." for value in found]
