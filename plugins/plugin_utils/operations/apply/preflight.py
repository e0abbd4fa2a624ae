"""All that is read, and refused, before the first pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....module_utils.common.store.base import Store
from ...clouds.registry import open_cloud
from ...core.findings import Findings, reported
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.api_endpoints import ApiEndpoints, api_endpoints_of
from ...model.plan import Plan
from ...model.stages import Stage, after_growing, stages_between, without_balancer
from ...provider.cloud import Cloud
from ...provider.context import ApplyContext
from ...provider.reconciler import Reconciler, is_left_to_terraform
from ...provider.store_checks import check_store
from ...state import encryption
from ...state.lock.lock import Lock, NoLock
from ...state.migration_state import MigrationState, read_migration_state, with_class_in_service
from ...state.nodes import Nodes
from ...state.overlay import OverlayStore
from ...state.record import read_cluster_record
from ...state.upgrade import UpgradeScope, Versions, plan_within
from .applier import Applier
from .checksums import fetch_checksums, pin_checksums
from .own_manifests import with_own_manifests
from .state import State


@dataclass(frozen=True)
class Preflight:
    plan: Plan
    cloud: Cloud
    builder: Reconciler
    lock: Lock
    journal: MigrationState
    stages: list[Stage]
    passes: Applier

    def prove(self, previews: list[ApplyContext]) -> None:
        detours = [(stage, run.values) for stage, run in zip(self.stages, previews, strict=True) if stage.detours]
        self.builder.prove(self.plan, previews[-1].values, detours)


def run_preflight(
    plan: Plan,
    settings: Settings,
    findings: Findings,
    say: Say,
    reach: UpgradeScope,
    open_lock: Callable[[Store], Lock],
    *,
    assumed: Mapping[str, bytes] | None = None,
    writes_terraform: bool = False,
) -> Preflight:
    cloud = open_cloud(plan.cluster, settings)
    lock: Lock = NoLock()
    with reported(findings, "store", "spec.configBase"):
        lock = open_lock(cloud.store)

    def store() -> Store:
        return OverlayStore(cloud.store, assumed) if assumed else cloud.store

    lock.refuse_if_busy()
    builder = cloud.discover(plan, findings, say)
    if is_left_to_terraform(builder, settings) and not writes_terraform:
        reach = UpgradeScope.NOTHING
    if (held := _within(reach, store, builder, settings, findings)) is not builder.plan:
        builder = cloud.discover(held, findings, say)
    plan = with_own_manifests(builder.plan, cloud, settings, findings)
    checksums = fetch_checksums(plan.assets, settings, findings)
    with reported(findings, "store", "spec.configBase"):
        state = State(store(), plan, settings, cloud)
        journal = read_migration_state(store())
        state.check(findings, has_volumes=builder.has_volumes, has_machines=builder.has_machines)
        check_store(cloud.store, findings)
        pins = pin_checksums(store(), plan.cluster, checksums, settings, findings)
        with reported(findings, "store", encryption.FIELD):
            exists = builder.has_volumes or builder.has_machines
            secrets = encryption.choose_encryption(store(), plan.cluster, settings, exists=exists)
    findings.stop_on_errors()
    journal = journal or MigrationState(
        builder.observe_api_endpoints(plan) if builder.has_machines else api_endpoints_of(plan)
    )
    plan = with_class_in_service(plan, journal, settings)
    in_order = builder.has_machines and settings.ordered_changes
    stages = stages_between(_still_open(builder, journal.ways, plan) if in_order else None, plan)
    if in_order and not state.awaits_restore:
        stages = after_growing(stages, tuple(sorted({*journal.joining, *state.new_members})))
    identities = builder.identities()

    def nodes(plan: Plan) -> Nodes:
        place = builder.store_for_control_plane()
        return Nodes(
            plan, state.keysets, checksums, place, identities, settings, secrets, [*secrets.store_files(), *pins]
        )

    return Preflight(plan, cloud, builder, lock, journal, stages, Applier(builder, settings, say, state, nodes))


def _within(
    reach: UpgradeScope, store: Callable[[], Store], builder: Reconciler, settings: Settings, findings: Findings
) -> Plan:
    """A Plan that still left fields to the cloud would be made anew by the survey, at the manifest's versions."""
    plan = builder.plan
    record = None
    settings = replace(settings, set={**settings.set, **builder.found_fields})
    with reported(findings, "store", "spec.configBase"):
        record = read_cluster_record(store(), plan.cluster.name) if builder.has_machines else None
    return plan if record is None else plan_within(reach, Versions.recorded(record), plan, settings, findings)


def _still_open(builder: Reconciler, live: ApiEndpoints, plan: Plan) -> ApiEndpoints:
    for kind in live.fronts.keys() - api_endpoints_of(plan).fronts.keys():
        if not builder.has_api_balancer(kind):
            live = without_balancer(live, kind, plan)
    return live
