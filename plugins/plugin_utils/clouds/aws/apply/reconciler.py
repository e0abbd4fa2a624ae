"""What apply needs of AWS."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from .....module_utils.aws.records.reconcile import wait_until_in_sync
from .....module_utils.common.errors import SlipwayError
from .....module_utils.common.pki.keyset import SERVICE_ACCOUNT
from ....core.findings import Findings
from ....core.references import Values
from ....core.waiting import Say
from ....manifest.spec import Role
from ....model.api_endpoints import ApiEndpoints
from ....model.plan import Plan
from ....model.stages import Stage
from ....provider.context import ApplyContext, Restraint
from ....provider.reconciler import StoredState, is_left_to_terraform
from ....state.nodes import Nodes
from ..live.ec2 import Owned, tags_of
from ..machines.launches import Launches
from ..model.machines import TERRAFORM_TAG
from ..model.resources import aws_resources
from ..session import AwsSession
from ..store import location_for_control_plane
from . import api_endpoints, readiness
from .context import AwsContext
from .converge import converge
from .discovery import discover_account
from .issuer import publish_keys
from .own_records import purge_stale_records
from .profiles import profile_fields
from .proof import prove_plan
from .retirement import retire_balancer
from .zone import ensure_association

if TYPE_CHECKING:
    from ....provider.terraform.module import Found


class AwsReconciler:
    def __init__(self, cloud: AwsSession, plan: Plan, findings: Findings, say: Say) -> None:
        self._cloud = cloud
        self._aws = cloud.aws
        self._settings = cloud.settings
        self._findings = findings
        self._say = say
        self._discover(plan, findings)
        self._outdated = False
        self._record_changes: list[str] = []

    def _discover(self, plan: Plan, findings: Findings) -> None:
        account = self._cloud.account
        self._owned = Owned(self._aws, plan.cluster.name)
        self._discovery = discover_account(self._aws, account, plan, self._owned, self._settings, findings)

    @property
    def plan(self) -> Plan:
        return self._discovery.plan

    @property
    def found_fields(self) -> dict[str, str]:
        return self._discovery.found_fields

    @property
    def has_volumes(self) -> bool:
        return any(self._owned.get("volume", volume.name) for volume in aws_resources(self.plan).volumes)

    @property
    def has_machines(self) -> bool:
        return bool(self._discovery.groups)

    def store_for_control_plane(self) -> dict[str, str]:
        return location_for_control_plane(self._cloud.store)

    def identities(self) -> dict[str, dict[str, Any]]:
        return profile_fields(self.plan.cluster, self._cloud.store, self._discovery.profile_roles)

    def observe_api_endpoints(self, plan: Plan) -> ApiEndpoints:
        return api_endpoints.observe_api_endpoints(self._aws, plan, self._discovery.zone)

    def has_api_balancer(self, kind: str) -> bool:
        return api_endpoints.find_api_balancer(self._aws, self.plan.cluster.name, kind) is not None

    def reconcile(
        self,
        plan: Plan,
        state: StoredState,
        nodes: Nodes,
        save: Callable[[ApplyContext], None],
        retired: Iterable[str],
        preview: bool,
        restraint: Restraint,
    ) -> AwsContext:
        if self._outdated:
            findings = Findings()
            self._discover(self.plan, findings)
            if findings.errors:
                problems = map(str, findings.errors)
                raise SlipwayError("\n  ".join(["The account has changed during the run:", *problems]))
        discovery = self._discovery
        context = self._start(plan, state, save, preview)
        context.user_data = partial(nodes.user_data, context.values)

        def held_groups() -> Collection[str]:
            # A preview shows where the run ends.
            return () if preview else restraint.held_groups(plan, nodes.for_roles(context.values))

        shrinks = preview and not self._settings.cloud_only
        converge(context, discovery, held_groups, retries=restraint.retries, shrinks=shrinks)
        if not context.for_terraform:
            purge_stale_records(context, state.store, discovery.zone)
        for kind in retired:
            retire_balancer(context, kind)
        self._outdated = not preview and bool(context.changes)
        self._record_changes = context.record_changes
        return context

    def _start(self, plan: Plan, state: StoredState, save: Callable[[ApplyContext], None], preview: bool) -> AwsContext:
        discovery = self._discovery
        values = Values(discovery.values)
        context = AwsContext(self._aws, plan, self._owned, values, preview, self._say, self._settings.timeout)
        context.for_terraform = is_left_to_terraform(self, self._settings)
        save(context)
        if discovery.discovery_bucket:
            publish_keys(context, discovery.discovery_bucket, state.keysets[SERVICE_ACCOUNT])
        return context

    @property
    def is_terraforms(self) -> bool:
        return any(TERRAFORM_TAG in tags_of(group) for group in self._discovery.groups.values())

    def fill_store(
        self, plan: Plan, state: StoredState, save: Callable[[ApplyContext], None], preview: bool
    ) -> AwsContext:
        context = self._start(plan, state, save, preview)
        # Others in a shared VPC may come to rely on it, so Terraform must never undo it.
        if plan.cluster.network.id and self._discovery.zone:
            ensure_association(context, self._discovery.zone)
        return context

    def found_for_terraform(self, plan: Plan, values: Values) -> Found:
        from .terraform_imports import look_up

        return look_up(self._aws, plan, self._discovery, self._owned, values)

    def prove(self, plan: Plan, values: Values, detours: Iterable[tuple[Stage, Values]]) -> None:
        prove_plan(self._aws, plan, values, self._discovery.zone, self._settings, self._findings, detours)

    def wait_for_names(self) -> None:
        wait_until_in_sync(self._aws, self._record_changes, self._settings.timeout)

    def balancer_problems(self, plan: Plan, values: Values) -> list[str]:
        return readiness.balancer_problems(self._aws, plan, values)

    def booted_otherwise(self, context: ApplyContext, roles: Collection[Role]) -> dict[str, str]:
        return Launches(self._aws, context.plan).booted_otherwise(context.user_data, roles, self._settings)
