"""All that is read, and refused, before the first write."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store
from ...clouds.registry import open_cloud
from ...core.findings import Findings, reported
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.api_endpoints import ApiEndpoints, api_endpoints_of
from ...model.plan import Plan
from ...model.stages import Stage, after_growing, before_shrinking, stages_between, without_balancer
from ...provider.cloud import Cloud
from ...provider.context import ApplyContext
from ...provider.reconciler import Reconciler, is_left_to_terraform
from ...provider.store_checks import check_store, known_to_hold
from ...state import encryption
from ...state.kops_secrets import choose_secrets, given_secret_files
from ...state.lock.lock import Lock, NoLock, OpenLock
from ...state.migration_state import MigrationState, read_migration_state, with_class_in_service
from ...state.nodes import Nodes
from ...state.overlay import OverlayStore
from ...state.record import read_cluster_record
from ...state.upgrade import UpgradeScope, Versions, plan_within
from ..variables.memory import inputs_of
from .applier import Applier
from .checksums import fetch_checksums, pin_checksums
from .member_removal import check_removal
from .migration import Migration
from .own_manifests import with_own_manifests
from .refusals import check_state
from .state import State


@dataclass(frozen=True)
class Preflight:
    plan: Plan
    cloud: Cloud
    reconciler: Reconciler
    lock: Lock
    stages: list[Stage]
    applier: Applier
    migration: Migration

    def prove(self, previews: list[ApplyContext]) -> None:
        pairs = zip(self.stages, previews, strict=True)
        detours = [(stage, preview.values) for stage, preview in pairs if stage.detours]
        self.reconciler.prove(self.plan, previews[-1], detours)


def run_preflight(
    plan: Plan,
    settings: Settings,
    findings: Findings,
    say: Say,
    scope: UpgradeScope,
    open_lock: OpenLock,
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
    reconciler = cloud.discover(plan, findings, say, outline=writes_terraform)
    if is_left_to_terraform(reconciler, settings) and not writes_terraform:
        scope = UpgradeScope.NOTHING
    held = _plan_within(scope, store, reconciler, settings, findings)
    # An upgrade must not begin if its last stage cannot start. And with other errors, the run ends before its proof.
    if held is not reconciler.plan or findings.errors:
        reconciler.check_start(reconciler.plan)
    if held is not reconciler.plan:
        reconciler = cloud.discover(held, findings, say, outline=writes_terraform)
    plan, local_files = with_own_manifests(reconciler.plan, cloud, settings, findings)
    checksums = fetch_checksums(plan.assets, settings, findings)
    with reported(findings, "store", "spec.configBase"):
        inputs = replace(inputs_of(settings), files=local_files)
        state = State(store(), plan.cluster, inputs, cloud, reconciler)
        known_to_hold(store(), {layout.API_ENDPOINTS: MigrationState(api_endpoints_of(plan)).text()})
        recorded = read_migration_state(store())
        check_state(state, plan, settings, findings)
        check_removal(state, plan, settings, findings, by_terraform=is_left_to_terraform(reconciler, settings))
        check_store(cloud.store, findings)
        exists = reconciler.has_volumes or reconciler.has_machines
        secrets = choose_secrets(store(), plan.cluster, settings, findings, exists=exists)
        pins = pin_checksums(store(), plan.cluster, checksums, settings.accept_checksums, findings)
        with reported(findings, "store", encryption.FIELD):
            encrypted = encryption.choose_encryption(store(), plan.cluster, settings, exists=exists)
    findings.stop_on_errors()
    current = recorded or MigrationState(
        reconciler.observe_api_endpoints(plan) if reconciler.has_machines else api_endpoints_of(plan)
    )
    plan = with_class_in_service(plan, current, settings)
    in_order = reconciler.has_machines and settings.ordered_changes
    stages = stages_between(_still_open(reconciler, current.endpoints, plan) if in_order else None, plan)
    if (in_order or plan.cluster.leaving) and not state.awaits_restore:
        planned = {group.name for group in plan.cluster.control_plane}
        stages = after_growing(stages, tuple(sorted({*current.joining, *state.new_members} & planned)))
        stages = before_shrinking(stages, current.withdrawn)

    def nodes(plan: Plan) -> Nodes:
        place = reconciler.store_for_control_plane()
        files = [*encrypted.store_files(), *given_secret_files(plan.cluster, settings), *pins]
        return Nodes(plan, state.keysets, checksums, place, reconciler.identify, settings, encrypted, files, secrets)

    applier = Applier(reconciler, state, nodes)
    migration = Migration(applier, stages, current, settings, findings, say)
    return Preflight(plan, cloud, reconciler, lock, stages, applier, migration)


def _plan_within(
    scope: UpgradeScope, store: Callable[[], Store], reconciler: Reconciler, settings: Settings, findings: Findings
) -> Plan:
    """Return the Plan at the versions that the scope allows."""
    plan = reconciler.plan
    record = None
    # If a field were still left to the cloud, discovery would rebuild the Plan at the manifest's versions.
    settings = replace(settings, set={**settings.set, **reconciler.found_fields})
    with reported(findings, "store", "spec.configBase"):
        record = read_cluster_record(store(), plan.cluster.name) if reconciler.has_machines else None
    return plan if record is None else plan_within(scope, Versions.recorded(record), plan, settings, findings)


def _still_open(reconciler: Reconciler, live: ApiEndpoints, plan: Plan) -> ApiEndpoints:
    for kind in live.balancers.keys() - api_endpoints_of(plan).balancers.keys():
        if not reconciler.has_api_balancer(kind):
            live = without_balancer(live, kind, plan)
    return live
