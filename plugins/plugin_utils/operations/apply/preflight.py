"""All that is read, and refused, before the first pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....module_utils.common.store.base import Store
from ...clouds.registry import open_cloud
from ...core.findings import Findings, reported
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.api_endpoints import Ways, ways_of
from ...model.plan import Plan
from ...model.stages import Stage, after_growing, stages_between, without_balancer
from ...provider.cloud import Cloud
from ...provider.context import Pass
from ...provider.reconciler import Builder, is_left_to_terraform
from ...provider.store_checks import check_store
from ...state import encryption
from ...state.lock.lock import Lock, NoLock
from ...state.migration_state import Journal, read_journal, with_class_in_service
from ...state.nodes import Nodes
from ...state.overlay import Assuming
from ...state.record import read_cluster_record
from ...state.upgrade import Reach, Versions, plan_within
from .checksums import fetch_checksums, pin_checksums
from .own_manifests import with_own_manifests
from .passes import Passes
from .state import State


@dataclass(frozen=True)
class Groundwork:
    plan: Plan
    cloud: Cloud
    builder: Builder
    lock: Lock
    journal: Journal
    stages: list[Stage]
    passes: Passes

    def prove(self, previews: list[Pass]) -> None:
        detours = [(stage, run.values) for stage, run in zip(self.stages, previews, strict=True) if stage.detours]
        self.builder.prove(self.plan, previews[-1].values, detours)


def lay_groundwork(
    plan: Plan,
    settings: Settings,
    findings: Findings,
    say: Say,
    reach: Reach,
    open_lock: Callable[[Store], Lock],
    *,
    assumed: Mapping[str, bytes] | None = None,
    writes_terraform: bool = False,
) -> Groundwork:
    cloud = open_cloud(plan.cluster, settings)
    lock: Lock = NoLock()
    with reported(findings, "store", "spec.configBase"):
        lock = open_lock(cloud.store)

    def store() -> Store:
        return Assuming(cloud.store, assumed) if assumed else cloud.store

    lock.refuse_if_busy()
    builder = cloud.survey(plan, findings, say)
    if is_left_to_terraform(builder, settings) and not writes_terraform:
        reach = Reach.NOTHING
    if (held := _within(reach, store, builder, settings, findings)) is not builder.plan:
        builder = cloud.survey(held, findings, say)
    plan = with_own_manifests(builder.plan, cloud, settings, findings)
    checksums = fetch_checksums(plan.assets, settings, findings)
    with reported(findings, "store", "spec.configBase"):
        state, journal = State(store(), plan, settings, cloud), read_journal(store())
        state.check(findings, has_volumes=builder.has_volumes, has_machines=builder.has_machines)
        check_store(cloud.store, findings)
        pins = pin_checksums(store(), plan.cluster, checksums, settings, findings)
        with reported(findings, "store", encryption.FIELD):
            exists = builder.has_volumes or builder.has_machines
            secrets = encryption.choose_encryption(store(), plan.cluster, settings, exists=exists)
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
        return Nodes(
            plan, state.keysets, checksums, place, identities, settings, secrets, [*secrets.store_files(), *pins]
        )

    return Groundwork(plan, cloud, builder, lock, journal, stages, Passes(builder, settings, say, state, nodes))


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
