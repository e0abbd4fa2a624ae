"""Comparing every machine with what an apply has left in the cloud and the store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils.common.store.base import Store
from ...manifest.spec import Role
from ...provider.cloud import Cloud
from ...state.roll_record import RollRecord
from ..apply.apply import Outcome
from ..nodes.node_store import handed_files
from .fleet import Fleet, ObservedMachine
from .outdated import InCloud, Wanted, judge
from .steps import Outdated


@dataclass(frozen=True)
class Review:
    seen: list[ObservedMachine]
    outdated: list[Outdated]
    # How many machines each group has, without those that are detached.
    sizes: dict[str, int]


def wanted_of(nodes: Mapping[str, dict[str, Any]], store: Store | None) -> dict[str, Wanted]:
    """With no store, the files that roles hand over are left out."""
    return {name: Wanted(node, handed_files(node, lambda: store) if store else []) for name, node in nodes.items()}


def review(
    cloud: Cloud,
    fleet: Fleet,
    outcome: Outcome,
    wanted: Mapping[str, Wanted],
    record: RollRecord,
    done: Mapping[str, str],
) -> Review:
    seen = fleet.see()
    machines = [found.machine for found in seen if found.machine]
    if not seen:
        return Review([], [], {})
    replacer = cloud.replacer(outcome.plan)
    drift = replacer.drift(machines, outcome.values, outcome.user_data)
    detached = replacer.detached(machines)
    zones = Counter((machine.group.name, machine.zone) for machine in machines)

    def reluctance(found: ObservedMachine) -> tuple[object, ...]:
        """First goes one whose drain has begun, then a sick one, then an old one, then one of the fullest zone."""
        crowd = zones[found.group.name, found.machine.zone if found.machine else ""]
        return found.name not in record.under_way, found.is_ready, not drift[found.name].reasons, -crowd, found.name

    nodes = sorted((found for found in seen if found.machine and found.group.role != Role.BASTION), key=reluctance)
    surplus = replacer.surplus([found.machine for found in nodes if found.machine])
    outdated = []
    for found in seen:
        name = found.name
        in_cloud = InCloud(drift[name], name in detached, name in surplus) if found.machine else None
        if verdict := judge(found, in_cloud, wanted.get(found.group.name), record, done.get(name, "")):
            outdated.append(verdict)
    sizes = Counter(machine.group.name for machine in machines if machine.id not in detached)
    return Review(seen, outdated, dict(sizes))
