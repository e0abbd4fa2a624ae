"""Packing edits into as few batches as Route 53 takes."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from ..problems import Refused, refuse
from ..session import Json
from .names import readable
from .plan import NamePlan

_MOST_VALUES = 1000
_MOST_CHARACTERS = 32000


def pack(plans: Sequence[NamePlan]) -> list[list[Json]]:
    """Return batches in which a name's edits stay together, and an alias comes after the record it points at."""
    sizes = {plan.name: _size(plan.edits) for plan in plans}
    refuse(
        f"{readable(name)}: its changes come to {values} values and {characters} characters, counting updates twice. "
        f"One batch takes {_MOST_VALUES} and {_MOST_CHARACTERS}. Change fewer of this name's records in one run."
        for name, (values, characters) in sizes.items()
        if values > _MOST_VALUES or characters > _MOST_CHARACTERS
    )
    batches: list[list[Json]] = []
    values = characters = 0
    for plan in _targets_first(plans):
        more_values, more_characters = sizes[plan.name]
        if not batches or values + more_values > _MOST_VALUES or characters + more_characters > _MOST_CHARACTERS:
            batches.append([])
            values = characters = 0
        values += more_values
        characters += more_characters
        batches[-1] += plan.edits
    return batches


def _targets_first(plans: Sequence[NamePlan]) -> list[NamePlan]:
    by_name = {plan.name: plan for plan in plans}
    needs = {plan.name: sorted({target.name for target in plan.alias_targets} - {plan.name}) for plan in plans}
    try:
        ordered = [by_name[name] for name in TopologicalSorter(needs).static_order() if name in by_name]
    except CycleError as error:
        circle = ", ".join(map(readable, error.args[1][1:]))
        raise Refused([f"{circle}: these aliases point at each other. Give one of them another target."]) from error
    # When it takes several batches, names that only lose records wait until all the new ones answer.
    return sorted(ordered, key=lambda plan: all(edit["Action"] == "DELETE" for edit in plan.edits))


def _size(edits: list[Json]) -> tuple[int, int]:
    values = characters = 0
    for edit in edits:
        items = edit["ResourceRecordSet"].get("ResourceRecords", ())
        times = 2 if edit["Action"] == "UPSERT" else 1
        values += times * max(len(items), 1)
        characters += times * sum(len(item["Value"]) for item in items)
    return values, characters
