"""Deleting things in steps. A step looks again until it finds nothing, so it can be cut off and run anew."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...module_utils.changes import Change
from ...module_utils.errors import SlipwayError
from ..waiting import Say, each, wait_for

# The kind of a cloud's machines, whose names are their Nodes'.
MACHINE = "machine"


class InUseError(SlipwayError):
    """Something still holds the thing, and may let go."""


@dataclass(frozen=True)
class Removal:
    kind: str
    name: str
    # None for what the cloud is already deleting.
    remove: Callable[[], object] | None

    @property
    def change(self) -> Change:
        return Change("delete", self.kind, self.name)


@dataclass(frozen=True)
class Step:
    title: str
    find: Callable[[], list[Removal]]
    # What must be gone before any of it is touched.
    obstacles: Callable[[], list[str]] = list


def list_removals(steps: Iterable[Step]) -> list[Removal]:
    found = each(lambda step: step.find(), steps)
    return [removal for listed in found for removal in sorted(listed, key=lambda one: (one.kind, one.name))]


def carry_out(step: Step, seconds: float, say: Say) -> list[Change]:
    changes: dict[str, Change] = {}

    def attempt(removal: Removal) -> str:
        if (title := str(removal.change)) not in changes:
            changes[title] = removal.change
            say(f"  {title}")
        try:
            if removal.remove:
                removal.remove()
        except InUseError as error:
            return f"is in use: {error}"
        return ""

    def outstanding() -> list[str]:
        if not (found := step.find()):
            return []
        if obstacles := step.obstacles():
            return obstacles
        reasons = dict(zip((removal.name for removal in found), each(attempt, found), strict=True))
        return [f"{one.kind} {one.name} {reasons.get(one.name) or 'is being deleted'}" for one in step.find()]

    wait_for(f"{step.title} to go", outstanding, seconds, say)
    return list(changes.values())
