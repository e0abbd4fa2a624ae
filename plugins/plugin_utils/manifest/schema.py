"""Give each value its field's type, and report every field that is unknown, obsolete or unsupported."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from .section import Section
from .support import status as support
from .yaml_reader import join

# A field's name to its type, or to the fields inside it.
Fields = dict[str, Any]

_BOOLEANS = {**dict.fromkeys(("true", "yes", "on", "y"), True), **dict.fromkeys(("false", "no", "off", "n"), False)}
_EXPECTED = {"boolean": "true or false", "integer": "a whole number", "list": "a list", "map": "a mapping"}


@cache
def known_fields() -> Fields:
    """Return each kind's fields."""
    levels: list[Fields] = [{}]
    for line in Path(__file__).with_name("fields.txt").read_text().splitlines()[1:]:
        name, _, kind = line.lstrip().partition(" ")
        del levels[len(line) - len(line.lstrip()) + 1 :]
        inside: Fields = {}
        levels[-1][name] = kind or inside
        levels.append(inside)
    return levels[0]


def walk(fields: Fields, path: str = "") -> Iterator[tuple[str, Any]]:
    for name, kind in fields.items():
        yield join(path, name), kind
        if isinstance(kind, dict):
            yield from walk(kind, join(path, name))


def typed(raw: Section, kind: str) -> Section:
    """Return the spec with only what is honoured left in it."""
    return _Typer(kind).section(raw, known_fields()[kind]["spec"], "spec")


class _Typer:
    def __init__(self, kind: str) -> None:
        self._kind = kind

    def section(self, raw: Section, fields: Fields, generic: str, *, judged: bool = False) -> Section:
        """`judged` is for the inside of a section that is not honoured: there only names and types are checked."""
        values = {}
        for key, given in raw.values.items():
            name = key if key in fields else f"{key}[]"
            if name not in fields or key.endswith("[]"):
                raw.error(key, "unknown-field", advice_for(self._kind, key, fields, generic))
            elif given is not None:
                path = join(generic, name)
                is_honoured = judged or support.status(self._kind, path)[0] == support.HONOURED
                value = self._value(raw, key, fields[name], path, judged=judged or not is_honoured)
                if value is not None and is_honoured:
                    values[key] = value
                elif value is not None:
                    self._report(raw, key, value, path)
        return Section(raw.origin, raw.path, values)

    def _report(self, raw: Section, key: str, value: Any, generic: str) -> None:
        status, note = support.status(self._kind, generic)
        if status == support.OBSOLETE:
            raw.warning(key, "obsolete", note)
        elif value not in support.accepted_values(self._kind, generic) and not _asks_for_nothing(generic, value):
            raw.unsupported(key, note)

    def _value(self, raw: Section, key: str, kind: Any, generic: str, *, judged: bool) -> Any:
        value = raw.values[key]
        if generic.endswith("[]"):
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                raw.error(key, "type", "This must be a list of sections, each starting with a dash.")
                return None
            return [self.section(item, kind, generic, judged=judged).values for item in raw.children(key)]
        if isinstance(kind, dict) or kind == "object":
            if not isinstance(value, dict):
                raw.error(key, "type", f"This must be a section. For an empty one, write {key}: {{}}.")
                return None
            return self.section(raw.child(key), {} if kind == "object" else kind, generic, judged=judged).values
        converted = convert(value, kind)
        if converted is None:
            found = repr(value) if isinstance(value, str) else "a list" if isinstance(value, list) else "a mapping"
            raw.error(key, "type", f"This is {found}. Write {_EXPECTED.get(kind, 'a single value')}.")
        return converted


def advice_for(kind: str, key: str, beside: Iterable[str], here: str) -> str:
    """What to do about a key that is none of the fields `beside` it."""
    names = {name.removesuffix("[]").lower(): name.removesuffix("[]") for name in beside}
    if key.lower() in names:
        return f"kOps has no such field. Did you mean {names[key.lower()]}?"
    if places := _places(kind).get(key):
        distances = {path: len(set(here.split(".")) ^ set(path.split(".")[:-1])) for path in places}
        nearest = [path for path in places if distances[path] == min(distances.values())][:3]
        return f"{key} does not belong here. Move it to {' or '.join(nearest)}."
    for other, fields in known_fields().items():
        if here == "spec" and other != kind and key in fields["spec"]:
            return f"{key} does not belong here. Move it to the {other}'s spec."
    if near := difflib.get_close_matches(key.lower()[:100], names, 1):
        return f"kOps has no such field. Did you mean {names[near[0]]}?"
    return "kOps has no such field. Remove it."


@cache
def _places(kind: str) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {}
    for path, _ in walk(known_fields()[kind]):
        places.setdefault(path.removesuffix("[]").rpartition(".")[2], []).append(path.removesuffix("[]"))
    return places


def convert(value: Any, kind: str) -> Any:
    """Return None for a value that is not of the kind."""
    if kind in ("list", "map"):
        return value if isinstance(value, list if kind == "list" else dict) else None
    if kind == "any":
        return value
    if not isinstance(value, str):
        return None
    if kind == "boolean":
        return _BOOLEANS.get(value.strip().lower())
    if kind == "integer":
        return int(whole[1]) if (whole := re.fullmatch(r"\s*([+-]?[0-9]{1,18})(\.0+)?\s*", value)) else None
    return value


def _asks_for_nothing(generic: str, value: Any) -> bool:
    if not isinstance(value, dict):
        return value in ("", [])
    if "enabled" in value:
        return value["enabled"] is False
    inside = (_asks_for_nothing(join(generic, key), entry) for key, entry in value.items())
    return not generic.startswith(support.CHOSEN_BY_PRESENCE) and all(inside)
