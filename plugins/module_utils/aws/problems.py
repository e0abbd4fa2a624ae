"""Collecting everything that is wrong with a request, to report it at once."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from ..common.errors import SlipwayError

Key = TypeVar("Key", bound=Hashable)

_MOST_SHOWN = 50


class Refused(SlipwayError):
    """A request that was turned down before the first write."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        count = len(self.problems)
        lines = [f"Found {count} problem{'s' if count > 1 else ''}; nothing was changed.", *self.problems[:_MOST_SHOWN]]
        if count > _MOST_SHOWN:
            lines.append(f"... and {count - _MOST_SHOWN} more.")
        super().__init__("\n  ".join(lines))


def refuse(problems: Iterable[str]) -> None:
    """Raise `Refused` if there is any problem."""
    found = list(problems)
    if found:
        raise Refused(found)


def located(where: str, problems: Iterable[str]) -> list[str]:
    return [f"{where}: {problem}" for problem in problems]


def repeated(keys: Iterable[Key]) -> list[Key]:
    return [key for key, count in Counter(keys).items() if count > 1]


def range_problems(name: str, value: int | None, low: int, high: int) -> list[str]:
    if value is None or low <= value <= high:
        return []
    return [f"{name} is {value}. Use {low} to {high}."]


def choice_problems(name: str, value: str | None, choices: Iterable[str]) -> list[str]:
    allowed = list(choices)
    if value is None or value in allowed:
        return []
    return [f"{name} is {value}. Use one of {', '.join(allowed)}."]


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest known word, or nothing."""
    return "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(word, list(known), 1))
