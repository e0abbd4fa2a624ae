"""What apply needs of AWS."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from .....module_utils.aws.records.reconcile import wait_until_in_sync
from .....module_utils.aws.session import Aws
from .....module_utils.common.contract.records import GroupRecord
from .....module_utils.common.pki.keyset import SERVICE_ACCOUNT
from .....module_utils.common.store.base import Store
from ....core.findings import Findings
from ....core.references import Values
from ....core.verdicts import Proof
from ....core.waiting import Say
from ....manifest.spec import Role
from ....model.api_endpoints import ApiEndpoints
from ....model.plan import Plan
from ....model.planned import WorldOf
from ....prover.world import Zone
from ....provider.context import ApplyContext, Restraint
from ....provider.reconciler import BaseReconciler, Save, StoredState
from ....provider.session import Session
from ....state.adoption import kops_workers
from ....state.nodes import Nodes
from ..live.ec2 import tags_of
from ..live.reader import Reader
from ..live.snapshot import lasting_world
from ..machines.launches import Launches
from ..model.machines import TERRAFORM_TAG
from ..model.planned_world import planned_world
from ..model.resources import aws_resources
from . import api_endpoints, readiness
from .context import AwsContext
from .converge import converge
from .discovery import Discovery, discover_account
from .issuer import publish_keys
from .own_records import purge_stale_records
from .profiles import with_profiles
from .retirement import retire_balancer
from .zone import ensure_association

if TYPE_CHECKING:
    from ....provider.terraform.module import Found


class AwsReconciler(BaseReconciler[Discovery, AwsContext]):
    def __init__(self, aws: Aws, cloud: Session, plan: Plan, findings: Findings, say: Say, *, outline: bool) -> None:
        self._aws = aws
        self._outline = outline
        self._record_changes: list[str] = []
        self._read = Reader(aws)
        super().__init__(cloud, plan, findings, say)

    def _discover(self, plan: Plan, findings: Findings) -> Discovery:
        account = self._cloud.traces.place.account
        return discover_account(self._aws, account, plan, self._settings, findings, outline=self._outline)

    @property
    def has_volumes(self) -> bool:
        return any(self._discovery.owned.get("volume", volume.name) for volume in aws_resources(self.plan).volumes)

    @property
    def has_machines(self) -> bool:
        return bool(self._discovery.groups)

    def identify(self, records: dict[str, GroupRecord]) -> dict[str, GroupRecord]:
        return with_profiles(records, self.plan.cluster, self._cloud.store, self._discovery.profile_roles)

    def observe_api_endpoints(self, plan: Plan) -> ApiEndpoints:
        return api_endpoints.observe_api_endpoints(self._aws, plan, self._discovery.zone)

    def has_api_balancer(self, kind: str) -> bool:
        return api_endpoints.find_api_balancer(self._aws, self.plan.cluster, kind) is not None

    def _context(self, **common: Any) -> AwsContext:
        return AwsContext(self._aws, self._discovery.owned, outline=self._outline, **common)

    def _save_state(self, context: AwsContext, state: StoredState, save: Save) -> None:
        save(context)
        if bucket := self._discovery.discovery_bucket:
            for warning in publish_keys(context, bucket, state.keysets[SERVICE_ACCOUNT], is_running=self.has_machines):
                self._findings.warning("issuer", "spec.serviceAccountIssuerDiscovery.discoveryStore", warning)

    def _converge(
        self, context: AwsContext, store: Store, nodes: Nodes, retired: list[str], restraint: Restraint
    ) -> None:
        context.user_data = partial(nodes.user_data, context.values)
        context.beside_kops = restraint.beside_kops
        context.kops_workers = partial(kops_workers, store)

        def held_groups() -> Collection[str]:
            # A preview shows where the run ends.
            return () if context.preview else restraint.held_groups(context.plan, nodes.for_roles(context.values))

        converge(context, self._discovery, held_groups, retries=restraint.retries)
        if context.metrics_denied:
            message = "Groups send CloudWatch no metrics. Allow the operator autoscaling:EnableMetricsCollection."
            self._findings.warning("denied", "slipway_aws", message)
        if not (context.for_terraform or context.spares_kops):
            purge_stale_records(context, store, self._discovery.zone)
        for kind in retired:
            retire_balancer(context, kind)
        self._record_changes = context.record_changes

    @property
    def is_terraforms(self) -> bool:
        return any(TERRAFORM_TAG in tags_of(group) for group in self._discovery.groups.values())

    def fill_store(self, plan: Plan, state: StoredState, save: Save, preview: bool) -> AwsContext:
        context = self._start(plan, state, save, preview)
        # Others in a shared VPC may come to rely on it, so Terraform must never undo it.
        if plan.cluster.network.id and self._discovery.zone:
            ensure_association(context, self._discovery.zone)
        return context

    def found_for_terraform(self, plan: Plan, values: Values) -> Found:
        from .terraform_imports import look_up

        return look_up(self._aws, plan, self._discovery, values)

    def _worlds(self, plan: Plan, values: Values) -> tuple[WorldOf, Collection[str]]:
        self._read = read = Reader(self._aws)
        for vpc in self._discovery.owned.all["vpc"]:
            read.learn_vpc(vpc)
        live = lasting_world(read, plan, values)
        hosted = self._discovery.zone
        zone = Zone(hosted.id, hosted.name, hosted.private) if hosted else None
        return partial(planned_world, live=live, zone=zone), read.denied

    def _launch_proofs(self, plan: Plan, preview: ApplyContext) -> list[Proof]:
        from .launch import PlannedLaunches

        return PlannedLaunches(self._read, plan, self._discovery, cast(AwsContext, preview), self._settings).proofs()

    def wait_for_names(self) -> None:
        wait_until_in_sync(self._aws, self._record_changes, self._settings.timeout)

    def balancer_problems(self, plan: Plan, values: Values) -> list[str]:
        return readiness.balancer_problems(self._aws, plan, values)

    def _booted_without(self, user_data: dict[str, bytes], roles: Collection[Role]) -> dict[str, str]:
        return Launches(self._aws, self.plan).booted_without(user_data, roles)
