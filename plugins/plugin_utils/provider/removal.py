"""Deleting things in steps. A step ends only once all that it found is gone, so it can be cut off and run anew."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

from ...module_utils.common.changes import Change
from ...module_utils.common.errors import SlipwayError
from ..core.reading import reading_once
from ..core.waiting import Say, each, together, wait_for

# The kind of a cloud's machines, whose names are their Nodes'.
MACHINE = "machine"


class InUseError(SlipwayError):
    """Something still holds the thing, and may let go."""


@dataclass(frozen=True)
class Volume:
    id: str
    # The claim that the cloud says it was made for, if any.
    claim: str
    # Notes in the cloud that it is this PersistentVolume's.
    mark_claimed: Callable[[str], None] | None = None


@dataclass(frozen=True)
class Removal:
    kind: str
    name: str
    # None for what the cloud is already deleting.
    remove: Callable[[], object] | None
    # Says why it could not be deleted, and what the operator must do about that.
    blockers: Callable[[], list[str]] = list
    volume: Volume | None = None
    # Does what `remove` does, for many of these at once, by their names.
    remove_all: Callable[[list[str]], object] | None = None
    # Whether `remove_all` fails for whatever `blockers` would name. It then comes first in its step, in their place.
    is_guarded: bool = False

    @property
    def change(self) -> Change:
        return Change("delete", self.kind, self.name)


@dataclass(frozen=True)
class Step:
    title: str
    find: Callable[[], list[Removal]]
    # What is on its way out, and must be gone before any of it is touched.
    obstacles: Callable[[], list[str]] = list
    # What neither time nor an earlier step will clear away.
    blockers: Callable[[], list[str]] = list
    # What `find` could not read, and so stays.
    unseen: Callable[[], list[str]] = list
    # Whether a run's first look will do to begin with, since the earlier steps change nothing that `find` reads.
    trusts_first_look: bool = False
    # Whether a thing is gone as soon as its removal has been accepted.
    is_immediate: bool = False


@reading_once()
def removals_by_step(steps: Iterable[Step]) -> list[list[Removal]]:
    return each(lambda step: sorted(step.find(), key=attrgetter("kind", "name")), steps)


def list_removals(steps: Iterable[Step]) -> list[Removal]:
    return [removal for listed in removals_by_step(steps) for removal in listed]


@reading_once()
def refuse_if_blocked(steps: Iterable[Step], removals: Iterable[Removal], heading: str) -> None:
    """Fail, naming all that would stop these steps and removals."""
    checks = [*(step.blockers for step in steps), *(removal.blockers for removal in removals if removal.remove)]
    if blockers := [blocker for listed in each(lambda check: check(), checks) for blocker in listed]:
        raise SlipwayError("\n  ".join([heading, *dict.fromkeys(blockers)]))


def carry_out(step: Step, seconds: float, say: Say, listed: Sequence[Removal] | None = None) -> list[Change]:
    """Delete all that the step finds, and wait until it is gone. `listed` is from a look that found no blocker."""
    heading = f"Cannot delete {step.title}. Clear these away, and run again:"
    trusted = listed if step.trusts_first_look else None
    with reading_once():
        if not (due := step.find() if trusted is None else list(trusted)):
            return []
        if trusted is None:
            refuse_if_blocked([step], due, heading)
        first_look = [(due, step.obstacles())]
    changes: dict[str, Change] = {}
    is_checked = trusted is None
    is_held_up = bool(first_look[0][1])

    @reading_once()
    def look() -> tuple[list[Removal], list[str]]:
        nonlocal is_checked
        left = step.find()
        if left and is_held_up and not is_checked:
            # What holds the step up may have come since the run's first look.
            refuse_if_blocked([step], [], heading)
            is_checked = True
        return left, step.obstacles() if left else []

    def outstanding() -> list[str]:
        nonlocal is_held_up
        left, obstacles = first_look.pop() if first_look else look()
        if obstacles or not left:
            return obstacles
        for change in (removal.change for removal in left if str(removal.change) not in changes):
            changes[str(change)] = change
            say(f"  {change}")
        reasons = _attempt(left)
        is_held_up = bool(reasons)
        if step.is_immediate:
            left = [removal for removal in left if removal.name in reasons or not removal.remove]
        elif any(removal.remove for removal in left):
            left = step.find()
        return [f"{item.kind} {item.name} {reasons.get(item.name) or 'is being deleted'}" for item in left]

    wait_for(f"{step.title} to go", outstanding, seconds, say)
    return list(changes.values())


def _attempt(removals: list[Removal]) -> dict[str, str]:
    """Make the deleting calls. Return why something has been refused for now, by its name."""
    reasons = {}

    def send(names: list[str], remove: Callable[[], object]) -> None:
        try:
            remove()
        except InUseError as error:
            reasons.update(dict.fromkeys(names, f"is in use: {error}"))

    def send_batches(members: Iterable[Removal]) -> None:
        batches = defaultdict(list)
        for removal in members:
            if removal.remove and removal.remove_all:
                batches[removal.remove_all].append(removal.name)
        for remove_all, names in batches.items():
            send(names, partial(remove_all, names))

    send_batches(removal for removal in removals if removal.is_guarded)
    # Groups go before their machines, which they would replace.
    together(*(partial(send, [item.name], item.remove) for item in removals if item.remove and not item.remove_all))
    send_batches(removal for removal in removals if not removal.is_guarded)
    return reasons
