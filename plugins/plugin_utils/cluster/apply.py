"""Bring the state store and the cloud in line with the Plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...module_utils.changes import Change
from ...module_utils.store.base import Store
from ..clouds import Builder, open_cloud
from ..lock.lock import Lock, NoLock
from ..manifest.findings import Findings, reported
from ..manifest.spec import Group
from ..model.plan import Plan
from ..model.references import Values
from ..model.stages import Stage, after_growing, stages_between, without_balancer
from ..model.ways import Ways, ways_of
from ..settings import Settings
from ..waiting import Say
from . import encryption
from .assuming import Assuming
from .checksums import fetch_checksums
from .journal import Journal, read_journal, with_class_in_service
from .migration import ALL_THE_WAY, Migration, Progress
from .nodes import Nodes
from .own_manifests import with_own_manifests
from .passes import Passes
from .run import Pass
from .state import State, read_cluster_record
from .upgrade import Reach, Versions, plan_within


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    changes: list[Change]
    nodes: dict[str, dict[str, Any]]
    # Empty unless the ways in change.
    stages: list[Stage]
    # Whether the next stage only waits for the roles to run, and for another call.
    unfinished: bool
    locked: bool
    # Whether the members have no data, and so start nothing until a backup is restored.
    awaits_restore: bool
    # What the cloud has for the Plan's references, and what a new machine of a group would be started with.
    values: Values
    user_data: Callable[[Group], bytes]


def apply_plan(
    plan: Plan,
    settings: Settings,
    findings: Findings,
    *,
    check: bool,
    say: Say,
    progress: Progress = ALL_THE_WAY,
    reach: Reach = Reach.PATCHES,
    open_lock: Callable[[Store], Lock] = lambda store: NoLock(),
    assumed: Mapping[str, bytes] | None = None,
) -> Outcome:
    """A real run starts with the pass that check mode makes, so whatever can be refused is, before the first write.

    Check mode can take files for `assumed` to be in the store already.
    """
    cloud = open_cloud(plan.cluster, settings)
    lock: Lock = NoLock()
    with reported(findings, "store", "spec.configBase"):
        lock = open_lock(cloud.store)

    def store() -> Store:
        return Assuming(cloud.store, assumed) if assumed else cloud.store

    lock.refuse_if_busy()
    builder = cloud.survey(plan, findings, say)
    if (held := _within(reach, store, builder, settings, findings)) is not builder.plan:
        builder = cloud.survey(held, findings, say)
    plan = with_own_manifests(builder.plan, cloud, settings, findings)
    checksums = fetch_checksums(plan.assets, settings, findings)
    with reported(findings, "store", "spec.configBase"):
        state, journal = State(store(), plan.cluster), read_journal(store())
        state.check(findings, has_volumes=builder.has_volumes, has_machines=builder.has_machines)
        with reported(findings, "store", encryption.FIELD):
            encryption_config = encryption.read_encryption_config(store(), plan.cluster, settings)
    findings.stop_on_errors()
    journal = journal or Journal(builder.observe_ways(plan) if builder.has_machines else ways_of(plan))
    plan = with_class_in_service(plan, journal, settings)
    in_order = builder.has_machines and settings.ordered_changes
    stages = stages_between(_still_open(builder, journal.ways, plan) if in_order else None, plan)
    if in_order and not state.awaits_restore:
        stages = after_growing(stages, tuple(sorted({*journal.joining, *state.new_members})))
    identities = builder.identities()

    def nodes(plan: Plan) -> Nodes:
        place = builder.store_for_members()
        return Nodes(plan, state.keysets, checksums, place, identities, settings, encryption_config)

    passes = Passes(builder, settings, say, state, nodes)
    migration = Migration(passes, stages, journal, findings)
    first_call = check or progress.converged is None
    runs = migration.preview(whole=first_call)
    if first_call:
        detours = [(stage, run.values) for stage, run in zip(stages, runs, strict=True) if stage.detours]
        builder.prove(plan, runs[-1].values, detours)
    if check:
        migration.warn_of_stops()
    else:
        if runs[0].changes or len(stages) > 1 or lock.left_behind:
            lock.take()
        runs = migration.advance(progress, runs[0])
    last, values = passes.nodes_of(runs[-1].plan), runs[-1].values
    for_roles, user_data = last.for_roles(values), partial(last.user_data, values)
    shown = stages if len(stages) > 1 else []
    return Outcome(
        plan, _changes(runs), for_roles, shown, migration.unfinished, lock.held, state.awaits_restore, values, user_data
    )


def _within(reach: Reach, store: Callable[[], Store], builder: Builder, settings: Settings, findings: Findings) -> Plan:
    """A Plan that still left fields to the cloud would be made anew by the survey, at the manifest's versions."""
    plan, record = builder.plan, None
    settings = replace(settings, set={**settings.set, **builder.found_fields})
    with reported(findings, "store", "spec.configBase"):
        record = read_cluster_record(store(), plan.cluster.name) if builder.has_machines else None
    return plan if record is None else plan_within(reach, Versions.recorded(record), plan, settings, findings)


def _still_open(builder: Builder, live: Ways, plan: Plan) -> Ways:
    for kind in live.fronts.keys() - ways_of(plan).fronts.keys():
        if not builder.has_api_balancer(kind):
            live = without_balancer(live, kind, plan)
    return live


def _changes(runs: list[Pass]) -> list[Change]:
    """What several stages change is listed once, as the last of them leaves it."""
    changes: list[Change] = []
    for run in runs:
        again = set(map(str, run.changes))
        changes = [*(change for change in changes if str(change) not in again), *run.changes]
    return sorted(changes, key=lambda change: (change.kind, change.name, change.action))
