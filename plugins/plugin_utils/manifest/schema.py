"""Give each value its field's type, and report every field that is unknown, obsolete or unsupported."""

import difflib
import re
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from operator import getitem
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
    """Return each kind's fields, from fields.txt. There a field is indented by one space more than its section."""
    levels: list[Fields] = [{}]
    for line in Path(__file__).with_name("fields.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        name, _, kind = line.lstrip().partition(" ")
        del levels[len(line) - len(line.lstrip()) + 1 :]
        inside: Fields = {}
        if kind.startswith("= "):
            levels[-1][name] = reduce(getitem, kind.removeprefix("= ").split("."), levels[0])
        else:
            levels[-1][name] = kind or inside
        levels.append(inside)
    return levels[0]


def walk(fields: Fields, path: str = "") -> Iterator[tuple[str, Any]]:
    for name, kind in fields.items():
        yield join(path, name), kind
        if isinstance(kind, dict):
            yield from walk(kind, join(path, name))


def typed(raw: Section, kind: str) -> Section:
    """Return the spec with its values typed, and with only the honoured fields left in it."""
    return _typed_section(kind, raw, known_fields()[kind]["spec"], "spec", types_only=False)


def _typed_section(kind: str, raw: Section, fields: Fields, path: str, types_only: bool) -> Section:
    """Type one section, whose `path` has [] for each index. Inside one that is not honoured, check `types_only`."""
    values = {}
    for key, given in raw.values.items():
        name = key if key in fields else f"{key}[]"
        if name not in fields or key.endswith("[]"):
            raw.error(key, "unknown-field", advice_for(kind, key, fields, path))
        elif given is not None:
            inner = join(path, name)
            is_kept = types_only or support.status(kind, inner)[0] == support.HONOURED
            value = _typed_value(kind, raw, key, fields[name], inner, types_only or not is_kept)
            if value is not None and is_kept:
                values[key] = value
            elif value is not None:
                _report_dropped(kind, raw, key, value, inner)
    return Section(raw.origin, raw.path, values)


def _report_dropped(kind: str, raw: Section, key: str, value: Any, path: str) -> None:
    status, note = support.status(kind, path)
    if status == support.OBSOLETE:
        raw.warning(key, "obsolete", note)
    elif value not in support.accepted_values(kind, path) and not _asks_for_nothing(path, value):
        raw.unsupported(key, note)


def _typed_value(kind: str, raw: Section, key: str, shape: Any, path: str, types_only: bool) -> Any:
    """Return a value in its field's `shape`, which is a type's name or the fields inside; or None if it is wrong."""
    value = raw.values[key]
    if path.endswith("[]"):
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            return [_typed_section(kind, item, shape, path, types_only).values for item in raw.children(key)]
        raw.error(key, "type", "This must be a list of sections, each starting with a dash.")
    elif isinstance(shape, dict) or shape == "object":
        if isinstance(value, dict):
            return _typed_section(kind, raw.child(key), {} if shape == "object" else shape, path, types_only).values
        raw.error(key, "type", f"This must be a section. For an empty one, write {key}: {{}}.")
    elif (converted := convert(value, shape)) is not None:
        return converted
    else:
        given = repr(value) if isinstance(value, str) else _EXPECTED["list" if isinstance(value, list) else "map"]
        raw.error(key, "type", f"This is {given}. Write {_EXPECTED.get(shape, 'a single value')}.")
    return None


def advice_for(kind: str, key: str, beside: Iterable[str], here: str) -> str:
    """Return advice on a key that is none of the fields `beside` it."""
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


def _asks_for_nothing(path: str, value: Any) -> bool:
    if not isinstance(value, dict):
        return value in ("", [])
    if "enabled" in value:
        return value["enabled"] is False
    inside = (_asks_for_nothing(join(path, key), entry) for key, entry in value.items())
    return not path.startswith(support.CHOSEN_BY_PRESENCE) and all(inside)
