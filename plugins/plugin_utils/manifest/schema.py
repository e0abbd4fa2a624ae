"""Give each value its field's type, and report every field that is unknown, obsolete or unsupported."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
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

    def section(self, raw: Section, fields: Fields, generic: str) -> Section:
        values = {}
        for key, value in raw.values.items():
            name = key if key in fields else f"{key}[]"
            if name not in fields or key.endswith("[]"):
                raw.error(key, "unknown-field", self._advice(key, fields, generic))
            elif value is not None and self._is_honoured(raw, key, value, join(generic, name)):
                values[key] = self._value(raw, key, value, fields[name], join(generic, name))
        return Section(raw.origin, raw.path, {key: value for key, value in values.items() if value is not None})

    def _is_honoured(self, raw: Section, key: str, value: Any, generic: str) -> bool:
        status, note = support.status(self._kind, generic)
        if status == support.OBSOLETE:
            raw.warning(key, "obsolete", note)
        elif status == support.UNSUPPORTED and not _asks_for_nothing(generic, value):
            raw.unsupported(key, note)
        return status == support.HONOURED

    def _value(self, raw: Section, key: str, value: Any, kind: Any, generic: str) -> Any:
        if generic.endswith("[]"):
            if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
                raw.error(key, "type", "This must be a list of sections, each starting with a dash.")
                return None
            return [self.section(item, kind, generic).values for item in raw.children(key)]
        if isinstance(kind, dict) or kind == "object":
            if not isinstance(value, dict):
                raw.error(key, "type", f"This must be a section. For an empty one, write {key}: {{}}.")
                return None
            return self.section(raw.child(key), {} if kind == "object" else kind, generic).values
        converted = convert(value, kind)
        if converted is None:
            found = repr(value) if isinstance(value, str) else "a list" if isinstance(value, list) else "a mapping"
            raw.error(key, "type", f"This is {found}. Write {_EXPECTED.get(kind, 'a single value')}.")
        return converted

    def _advice(self, key: str, fields: Fields, generic: str) -> str:
        beside = {name.removesuffix("[]").lower(): name.removesuffix("[]") for name in fields}
        if key.lower() in beside:
            return f"kOps has no such field. Did you mean {beside[key.lower()]}?"
        if places := self.places_of(key, generic):
            return f"{key} does not belong here. Move it to {' or '.join(places)}."
        if near := difflib.get_close_matches(key.lower(), beside, 1):
            return f"kOps has no such field. Did you mean {beside[near[0]]}?"
        return "kOps has no such field. Remove it."

    def places_of(self, key: str, generic: str) -> list[str]:
        """Where else the name is a field, nearest first."""
        here = set(generic.split("."))
        paths = [path for path, _ in walk(known_fields()[self._kind]) if path.removesuffix("[]").endswith(f".{key}")]
        distances = {path: len(here ^ set(path.split(".")[:-1])) for path in paths}
        return [path.removesuffix("[]") for path in paths if distances[path] == min(distances.values())][:3]


def places_of(kind: str, key: str) -> list[str]:
    return _Typer(kind).places_of(key, "")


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
        return int(value) if re.fullmatch(r"\s*[+-]?[0-9]{1,18}\s*", value) else None
    return value


def _asks_for_nothing(generic: str, value: Any) -> bool:
    if isinstance(value, dict) and "enabled" in value:
        return convert(value["enabled"], "boolean") is False
    return value in ("", []) or (value == {} and not generic.startswith(support.CHOSEN_BY_PRESENCE))
