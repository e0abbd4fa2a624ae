"""Stand-ins, such as `${load_balancer.api}`, for the ids and addresses of what check mode did not create."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator


def placeholder(kind: str, name: str) -> str:
    return f"${{{kind}.{name}}}"


def is_placeholder(value: str | None) -> bool:
    return value is not None and re.search(r"\$\{[^}]+\}", value) is not None


def placeholder_problems(values: Iterable[str | None], check: bool) -> Iterator[str]:
    """Outside check mode a placeholder is a mistake, and must not reach AWS."""
    for value in values:
        if is_placeholder(value) and not check:
            yield f"{value} is a placeholder, which only check mode accepts. Give the real value."
