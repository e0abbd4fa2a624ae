"""YAML (and so JSON) to plain values, with the line of every field.

Scalars stay text until the field's type is known: 1.30 is never 1.3, and `no` is never false where a string is meant.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from .findings import Findings

MAX_DEPTH = 100
# Counted with aliases expanded.
MAX_VALUES = 1_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
# Go or Jinja markup where a value or a line starts; inside quotes or a block of text it never gets here.
_TEMPLATE = re.compile(r"^\s*(?:- +)?(?:[^\s#'\"][^#'\"]*:\s+)?\{[{%]")


@dataclass
class Document:
    file: str
    value: Any = None
    lines: dict[str, int] = field(default_factory=dict)


class _RefusedError(Exception):
    def __init__(self, code: str, line: int, message: str) -> None:
        super().__init__(message)
        self.code, self.line = code, line


def join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def parse_documents(file: str, text: str, findings: Findings) -> list[Document] | None:
    """Return None, and a finding, for text that cannot be read to its end."""
    try:
        return list(_Builder(file, text, findings).documents())
    except _RefusedError as error:
        code, line, message = error.code, error.line, str(error)
        candidates = [line]
    except yaml.MarkedYAMLError as error:
        candidates = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark] or [1]
        code, line, message = "yaml", candidates[0], f"This is not valid YAML: {error.problem}. Correct the line."
        if "\t" in "".join(text.splitlines()[line - 1 : line]):
            message += " YAML is indented with spaces, not tabs."
    except yaml.YAMLError as error:
        code, line, message = "yaml", 1, f"This is not a text file that YAML allows: {str(error).splitlines()[0]}."
        candidates = []
    lines = text.splitlines()
    for number in candidates:
        if _TEMPLATE.match("".join(lines[number - 1 : number])[:1000]):
            code, line = "template", number
            message = "This is a template that was never rendered. Render it first, with `kops toolbox template` say."
    findings.error(code, "", message, f"{file}:{line}")
    return None


class _Builder:
    def __init__(self, file: str, text: str, findings: Findings) -> None:
        self._file, self._findings = file, findings
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._count = self._deepest = 0
        self._lines: dict[str, int] = {}

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self._events)
                self._lines = {"": first.start_mark.line + 1}
                value = self._value(first, "", 0)
                if value is not None:
                    yield Document(self._file, value, self._lines)

    def _value(self, event: Any, path: str, depth: int) -> Any:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _RefusedError("yaml", line, f"No anchor &{event.anchor} ends before this. Define it above.")
            value, size, height = self._anchors[event.anchor]
            self._account(size, depth + height, line)
            return value
        count_before, deepest_before, self._deepest = self._count, self._deepest, 0
        self._account(1, depth, line)
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.tag is None and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path, depth + 1)
        else:
            value = self._mapping(path, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - count_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _account(self, size: int, depth: int, line: int) -> None:
        self._count += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise _RefusedError("too-deep", line, f"This is nested more than {MAX_DEPTH} levels deep. No manifest is.")
        if self._count > MAX_VALUES:
            raise _RefusedError(
                "too-large", line, f"With its aliases this has over {MAX_VALUES:,} values. Cut it down."
            )

    def _sequence(self, path: str, depth: int) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._lines[f"{path}[{len(items)}]"] = event.start_mark.line + 1
            items.append(self._value(event, f"{path}[{len(items)}]", depth))
        return items

    def _mapping(self, path: str, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            line, key = event.start_mark.line + 1, self._value(event, path, depth)
            if not isinstance(key, str):
                raise _RefusedError("yaml", line, "A key must be a name. Quote the text if it is meant as it stands.")
            inner = join(path, key)
            value = self._value(next(self._events), inner, depth)
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _RefusedError("yaml", line, "<< merges mappings only. Point it at one.")
                    merged = {**source, **merged}
            elif key in own and own[key] != value:
                message = f"{key} is given twice with different values, first on line {self._lines[inner]}. Keep one."
                self._findings.error("duplicate-key", inner, message, f"{self._file}:{line}")
            else:
                own[key], self._lines[inner] = value, line
        return {**merged, **own}
