"""The order in which machines are brought up to date, purely."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from ..manifest.spec import Group, Role

ORDER = (Role.BASTION, Role.CONTROL_PLANE, Role.API_SERVER, Role.NODE)


class Remedy(StrEnum):
    RETAG = "retag"
    UPDATE = "update"
    DRAIN_AND_UPDATE = "drain_and_update"
    REPLACE = "replace"
    # Only a step: its machines stay in service while their successors start.
    SURGE = "surge"


WORDING = {
    Remedy.RETAG: "tag in place",
    Remedy.UPDATE: "update in place",
    Remedy.DRAIN_AND_UPDATE: "drain and update in place",
    Remedy.REPLACE: "replace",
    Remedy.SURGE: "start a successor for",
}


@dataclass(frozen=True)
class Outdated:
    name: str
    group: Group
    remedy: Remedy
    reasons: tuple[str, ...]
    # Neither NotReady, nor left half done by an earlier run.
    is_sound: bool = True
    # nodeup has not finished on it, so there is nothing on it to protect, and the API may be waiting for it.
    is_down: bool = False
    is_detached: bool = False


@dataclass(frozen=True)
class Step:
    remedy: str
    group: str
    machines: list[str]
    # Whether the rest of the cluster must be well first, and these machines taken out of service with care.
    guarded: bool = True

    def __str__(self) -> str:
        return f"{WORDING[Remedy(self.remedy)]} {', '.join(self.machines)} ({self.group})"


def limits(group: Group, size: int, *, can_surge: bool) -> tuple[int, int]:
    """Return how many machines the group may have above its size, and how many below."""
    if group.role == Role.CONTROL_PLANE:
        return 0, 1
    asked = group.rolling_update
    surge = _scaled(asked.max_surge or "1", size, up=True) if can_surge and group.role != Role.BASTION else 0
    unavailable = _scaled(asked.max_unavailable or "0", size, up=False)
    return surge, unavailable if surge else max(unavailable, 1)


def _scaled(amount: str, size: int, *, up: bool) -> int:
    if not amount.endswith("%"):
        return int(amount)
    hundredths = int(amount[:-1]) * size
    return (hundredths + 99) // 100 if up else max(hundredths // 100, 1)


def is_spared(machine: Outdated) -> bool:
    return machine.remedy in (Remedy.REPLACE, Remedy.DRAIN_AND_UPDATE) and not machine.group.rolling_update.drains


def order_steps(outdated: Sequence[Outdated], sizes: Mapping[str, int], *, can_surge: bool) -> list[Step]:
    """`sizes` counts each group's machines, without those that are detached."""
    # An unsound member goes before the others, which could not be spared while it is away.
    ranked = sorted(outdated, key=lambda one: (ORDER.index(one.group.role), one.is_sound, one.group.name, one.name))
    by_group: dict[str, list[Outdated]] = {}
    for machine in ranked:
        by_group.setdefault(machine.group.name, []).append(machine)
    steps: list[Step] = []
    for name, machines in by_group.items():
        steps += _group_steps(machines, sizes.get(name, 0), can_surge)
    if down := [machine for machine in ranked if machine.is_down and not is_spared(machine)]:
        # The rest is planned again once these are up, since the API may know nothing until then.
        bastions = [step for step in steps if by_group[step.group][0].group.role == Role.BASTION]
        return bastions + [Step(one.remedy, one.group.name, [one.name], guarded=False) for one in down]
    return steps


def _group_steps(machines: list[Outdated], size: int, can_surge: bool) -> Iterator[Step]:
    group = machines[0].group
    surge, unavailable = limits(group, size, can_surge=can_surge)

    def steps(remedy: Remedy, chosen: list[Outdated], most: int, *, one_first: bool) -> Iterator[Step]:
        names = [machine.name for machine in chosen if remedy == Remedy.SURGE or not is_spared(machine)]
        count = 1 if one_first else most
        while names:
            yield Step(remedy, group.name, names[:count], group.role != Role.BASTION and remedy != Remedy.RETAG)
            names, count = names[count:], most

    def needing(remedy: Remedy) -> list[Outdated]:
        return [machine for machine in machines if machine.remedy == remedy]

    yield from steps(Remedy.RETAG, needing(Remedy.RETAG), len(machines), one_first=False)
    yield from steps(Remedy.UPDATE, needing(Remedy.UPDATE), max(unavailable, 1), one_first=True)
    yield from steps(Remedy.DRAIN_AND_UPDATE, needing(Remedy.DRAIN_AND_UPDATE), max(unavailable, 1), one_first=True)

    detached = [machine for machine in needing(Remedy.REPLACE) if machine.is_detached]
    attached = [machine for machine in needing(Remedy.REPLACE) if not machine.is_detached]
    surging = [machine for machine in reversed(attached) if machine.is_sound][: max(surge - len(detached), 0)]
    # Until one new machine has been seen to work, only one is tried.
    is_untried = len(attached) >= size
    yield from steps(Remedy.SURGE, surging, surge, one_first=is_untried)
    at_once = max(min(surge, len(detached) + len(surging)) + unavailable, 1)
    others = [machine for machine in attached if machine not in surging]
    yield from steps(Remedy.REPLACE, others, at_once, one_first=is_untried and not surging)
    yield from steps(Remedy.REPLACE, detached + surging, at_once, one_first=False)
