"""A balancer's plan: its changes, its problems, and the writes that carry it out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ...common.changes import Change, differing
from ..problems import located, refuse
from ..tags import MAX_TAGS


class Steps:
    """Planning fills it without writing, so that check mode and the real run cannot disagree."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self._changes: dict[tuple[str, str, str], Change] = {}
        self._writes: list[Callable[[], object]] = []

    @property
    def changes(self) -> tuple[Change, ...]:
        return tuple(self._changes.values())

    def object_to(self, where: str, problems: Iterable[str]) -> None:
        self.problems += located(where, problems)

    def note(self, change: Change) -> None:
        """Record a change. Updates to one thing become one change, or part of its creation."""
        creation = self._changes.get(("create", change.kind, change.name))
        key = (creation.action if creation else change.action, change.kind, change.name)
        earlier = self._changes.get(key)
        if earlier:
            before = None if creation else {**(earlier.before or {}), **(change.before or {})}
            change = Change(
                earlier.action, change.kind, change.name, before, {**(earlier.after or {}), **(change.after or {})}
            )
        self._changes[key] = change

    def update(self, kind: str, name: str, have: Mapping[str, Any], want: Mapping[str, Any]) -> dict[str, Any]:
        """Record what differs, and return it."""
        after = differing(have, want)
        if after:
            self.note(Change("update", kind, name, {key: have.get(key) for key in after}, after))
        return after

    def update_entries(
        self, kind: str, name: str, field: str, have: Mapping[str, Any], want: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Like `update`, for a field that is itself a mapping, such as tags."""
        after = differing(have, want)
        if after:
            self.update(kind, name, {field: {key: have[key] for key in after if key in have}}, {field: after})
        return after

    def retag(
        self, kind: str, name: str, have: Mapping[str, str], want: Mapping[str, str], guard_tags: Sequence[str]
    ) -> dict[str, str]:
        """Return the tags to set. One of `guard_tags` with another value shows that the thing is someone else's."""
        where = f"{kind.replace('_', ' ')} {name}"
        tags = self.update_entries(kind, name, "tags", have, want)
        self.problems += [
            f"{where}: it belongs to someone else: its tag {key} is {have[key]}, not {tags[key]}. "
            "Remove that one, or use another name."
            for key in guard_tags
            if key in tags and key in have
        ]
        count = sum(not key.startswith("aws:") for key in {*have, *tags})
        if tags and count > MAX_TAGS:
            self.problems.append(f"{where}: it would have {count} tags, and AWS allows {MAX_TAGS}. Remove some.")
        return tags

    def then(self, write: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
        self._writes.append(partial(write, *args, **kwargs))

    def run(self, check: bool) -> None:
        refuse(self.problems)
        if not check:
            for write in self._writes:
                write()
