"""Collecting everything that is wrong with a request, to report it at once."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import TypeVar

from ..common.errors import SlipwayError

Key = TypeVar("Key", bound=Hashable)

_MOST_SHOWN = 50


class Refused(SlipwayError):
    """A request that was turned down before the first write."""

    def __init__(self, problems: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(problems))
        count = len(distinct)
        lines = [f"Found {count} problem{'s' if count > 1 else ''}; nothing was changed.", *distinct[:_MOST_SHOWN]]
        if count > _MOST_SHOWN:
            lines.append(f"... and {count - _MOST_SHOWN} more.")
        super().__init__("\n  ".join(lines))


def refuse(*sources: Iterable[str]) -> None:
    """Raise `Refused` if any of the sources has a problem."""
    problems = [problem for source in sources for problem in source]
    if problems:
        raise Refused(problems)


def located(where: str, *sources: Iterable[str]) -> list[str]:
    """Return the problems of all the sources, each prefixed with where it is."""
    return [f"{where}: {problem}" for source in sources for problem in source]


def repeated(keys: Iterable[Key]) -> list[Key]:
    return [key for key, count in Counter(keys).items() if count > 1]


def range_problems(name: str, value: int | None, low: int, high: int) -> Iterator[str]:
    if value is not None and not low <= value <= high:
        yield f"{name} is {value}. Use {low} to {high}."


def choice_problems(name: str, value: str | None, choices: Collection[str]) -> Iterator[str]:
    if value is not None and value not in choices:
        yield f"{name} is {value}. Use one of {', '.join(choices)}."


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest known word, or nothing."""
    return "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(word, list(known), 1))
