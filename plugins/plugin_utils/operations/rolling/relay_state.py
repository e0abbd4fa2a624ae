"""Where a relay stands between its turns. A run that is cut off loses this, and reads it from the machines again."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import ceil

from ...manifest.spec import Group
from ...model.surge import limits
from ...provider.machine import Machine
from .flights import NEW, OUT, Flight, Stage
from .notes import Notes
from .pace import Lane, Old, turns
from .steps import Step


@dataclass
class RelayState:
    # By group, for those that are not finished and in their order: the old machines that are still in service.
    waiting: dict[str, list[str]]
    # By group: how many machines the step replaces.
    totals: dict[str, int]
    # By group: the old machine that was touched last, like which the template is put back.
    latest: dict[str, str]
    # The cluster's machines, without the successors that have not yet been seen to work.
    known: list[str]
    detached: list[str]
    # The groups that have a working machine like their successors, and those whose successors are not awaited.
    tried: list[str]
    began_at: float
    given_up: list[str] = field(default_factory=list)
    flights: dict[str, Flight] = field(default_factory=dict)
    # By group: how many successors the run has caused to be launched, and has not yet seen.
    owed: dict[str, int] = field(default_factory=dict)
    # The successors that the cloud has ended on their way, since their group last had one come into service.
    lost: dict[str, Flight] = field(default_factory=dict)
    # By group: since when it has been waiting for a launch.
    moved: dict[str, float] = field(default_factory=dict)
    # The successors that await their role, and those that have had their chance of it.
    due: list[str] = field(default_factory=list)
    visited: list[str] = field(default_factory=list)
    # The group of each successor that has come into service since the last good verdict.
    unjudged: dict[str, str] = field(default_factory=dict)
    # The old machines for which the user's tasks have run.
    cleared: list[str] = field(default_factory=list)
    # Why the run stops, once what is in flight has landed.
    errors: list[str] = field(default_factory=list)
    # The seconds spent in turns. Time limits go by this, since nothing is waited for while the user's tasks run.
    clock: float = 0

    def at(self, *stages: Stage, group: str = "") -> list[str]:
        flights = self.flights.items()
        return [name for name, flight in flights if flight["stage"] in stages and group in ("", flight["group"])]

    def owe(self, group: str) -> None:
        self.owed[group] = self.owed.get(group, 0) + 1

    def lost_of(self, group: str) -> list[str]:
        return [name for name, flight in self.lost.items() if flight["group"] == group]

    def forget_lost(self, group: str) -> None:
        for name in self.lost_of(group):
            del self.lost[name]

    def remaining(self, group: str) -> int:
        return len(self.waiting.get(group, ())) + len(self.at(*OUT, group=group))

    def unlaunched(self, group: str, size: int, machines: Mapping[str, Machine]) -> int:
        """Return how many machines the cloud has yet to start for the group."""
        leaving = {*self.detached, *self.at(Stage.ENDING)}
        counted = [name for name in _of(group, machines) if name not in leaving and machines[name].state != "error"]
        return 0 if group in self.given_up else max(size - len(counted), 0)

    def lane(self, group: Group, size: int, machines: Mapping[str, Machine], notes: Notes, *, can_surge: bool) -> Lane:
        """`machines` lacks those that are leaving their group."""
        name = group.name
        present = _of(name, machines)
        surge, unavailable = limits(group, size, can_surge=can_surge)
        out = self.at(*OUT, group=name)
        running = {one for one in present if machines[one].state == "running"}
        serving = running.intersection(self.known).difference(out)
        sound = {old for old in self.waiting[name] if old in running and notes.before_of(old).is_sound}
        return Lane(
            surge=surge,
            unavailable=unavailable,
            waiting=[Old(old, old in self.detached, old in sound) for old in self.waiting[name]],
            detached=len(set(present).intersection(self.detached)),
            out=len(out),
            spare=len(serving) - size,
            coming=len(self.at(*NEW, group=name)) + self.unlaunched(name, size, machines),
            is_tried=name in self.tried,
            drains=group.rolling_update.drains,
        )

    def progress(self, step: Step, at_once: int) -> str:
        """Say how far the step is, and how long the rest would take at the pace so far."""
        if self.errors:
            return "Stopping"
        widths = {group: sum(step.groups[group]) for group in self.totals if group not in self.given_up}
        total = sum(self.totals[group] for group in widths)
        line = f"{total - sum(map(self.remaining, widths))} of {total} machines are done"
        whole = turns(((self.totals[group], width) for group, width in widths.items()), at_once)
        left = turns(((self.remaining(group), width) for group, width in widths.items()), at_once)
        if not 0 < left < whole:
            return line
        return f"{line}, about {ceil((time.time() - self.began_at) * left / (whole - left) / 60)} min left"


def first_state(
    step: Step,
    notes: Notes,
    machines: list[Machine],
    nodes: Collection[str],
    detached: Collection[str],
    under_way: Collection[str],
) -> RelayState:
    groups = {machine.id: machine.group.name for machine in machines if machine.id not in notes.left}
    # Those that an earlier run has taken out of service go first.
    names = sorted(step.machines, key=lambda name: name not in under_way)
    old = {group: [name for name in names if groups.get(name) == group] for group in step.groups}
    waiting = {group: own for group, own in old.items() if own and group not in notes.left}
    current = [name for name, group in groups.items() if group in waiting and name not in notes.before]
    # These are awaited like successors. Only an earlier run could tell whether they are.
    alive = {machine.id for machine in machines if machine.state in ("pending", "running")}
    unjoined = alive.intersection(current).difference(nodes)
    return RelayState(
        waiting=waiting,
        totals={group: len(own) for group, own in waiting.items()},
        latest={group: own[0] for group, own in waiting.items()},
        known=[machine.id for machine in machines if machine.id not in unjoined],
        detached=sorted(detached),
        tried=sorted({groups[name] for name in current if name in nodes}),
        began_at=time.time(),
    )


def _of(group: str, machines: Mapping[str, Machine]) -> Collection[str]:
    return [name for name, machine in machines.items() if machine.group.name == group]
