"""OpenStack's `Reconciler`, through which apply previews, proves and changes the cloud."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .....module_utils.common.contract import paths
from .....module_utils.common.errors import SlipwayError
from .....module_utils.common.store import layout
from ....core.findings import Findings, reported
from ....core.references import Values
from ....core.waiting import Say, wait_for
from ....manifest.spec import Group, Role
from ....model.api_endpoints import ApiEndpoints, api_endpoints_of
from ....model.checks import must_be_pushed
from ....model.plan import Plan
from ....model.stages import Stage
from ....provider.context import ApplyContext, Restraint
from ....provider.reconciler import StoredState, is_left_to_terraform
from ....state.nodes import Nodes
from ..lookups import children, pool_members, record_sets
from ..manifest.spec import openstack_spec
from ..model import names
from ..model.resources import openstack_resources
from ..model.servers import BOOT_KEY, boot_digest
from ..owned import owned_of
from ..session import OpenStackSession
from ..store import SwiftStore
from .context import OpenStackContext
from .converge import converge
from .credential import ControlPlaneCredential
from .discovery import discover_project
from .quota import check_quota

if TYPE_CHECKING:
    from ....provider.terraform.module import Found


class OpenStackReconciler:
    def __init__(self, cloud: OpenStackSession, plan: Plan, findings: Findings, say: Say) -> None:
        self._cloud = cloud
        self._api = cloud.api
        self._settings = cloud.settings
        self._findings = findings
        self._say = say
        self._discovery = discover_project(self._api, plan, self._settings, findings)
        self._outdated = False

    @property
    def plan(self) -> Plan:
        return self._discovery.plan

    @property
    def found_fields(self) -> dict[str, str]:
        return self._discovery.found_fields

    @property
    def has_volumes(self) -> bool:
        volumes = openstack_resources(self.plan).volumes
        return any(self._discovery.owned.get("volume", volume.name) for volume in volumes)

    @property
    def has_machines(self) -> bool:
        return bool(self._discovery.owned.all["server"])

    def store_for_control_plane(self) -> dict[str, str]:
        store = self._cloud.store
        return {"swift": store.address} if isinstance(store, SwiftStore) else {"folder": paths.STORE_COPY}

    def identities(self) -> dict[str, dict[str, Any]]:
        # A server's own metadata names its group, so the records need nothing.
        return {group.name: {} for group in self.plan.cluster.groups}

    def observe_api_endpoints(self, plan: Plan) -> ApiEndpoints:
        # Every OpenStack cluster's store records them, unless someone has deleted the record.
        return api_endpoints_of(plan)

    def has_api_balancer(self, kind: str) -> bool:
        return bool(self._discovery.owned.all["load_balancer"])

    @cached_property
    def _credential(self) -> ControlPlaneCredential:
        with reported(self._findings, "credential", "slipway_openstack"):
            return ControlPlaneCredential(self._api, self.plan.cluster, self._settings, self._cloud.store)
        raise SlipwayError(self._findings.summary())

    def reconcile(
        self,
        plan: Plan,
        state: StoredState,
        nodes: Nodes,
        save: Callable[[ApplyContext], None],
        retired: Iterable[str],
        preview: bool,
        restraint: Restraint,
    ) -> OpenStackContext:
        """Bring the cloud in line. `restraint` is unused, as OpenStack has no launch templates."""
        if self._outdated:
            findings = Findings()
            self._discovery = discover_project(self._api, self.plan, self._settings, findings)
            if findings.errors:
                problems = map(str, findings.errors)
                raise SlipwayError("\n  ".join(["The project has changed during the run:", *problems]))
        context = self.fill_store(plan, state, save, preview)

        def user_data(group: Group) -> bytes:
            opted_in = openstack_spec(plan.cluster).credential_in_user_data and group.reads_store
            files = {paths.CLOUD_CREDENTIAL: self._credential.text().decode()} if opted_in else {}
            return nodes.user_data(context.values, group, files)

        context.user_data = user_data
        converge(context, retire=bool(retired), shrinks=preview and not self._settings.cloud_only)
        if preview:
            check_quota(context, self._findings)
            self._findings.stop_on_errors()
        self._outdated = not preview and bool(context.changes)
        return context

    def fill_store(
        self, plan: Plan, state: StoredState, save: Callable[[ApplyContext], None], preview: bool
    ) -> OpenStackContext:
        # Check the credential before the first write.
        credential = self._credential
        discovery = self._discovery
        discovery.has_held_data = state.store.get(layout.etcd_cluster("main")) is not None
        values = Values(discovery.values)
        context = OpenStackContext(self._api, plan, discovery, values, preview, self._say, self._settings.timeout)
        context.for_terraform = is_left_to_terraform(self, self._settings)
        save(context)
        credential.ensure(context)
        return context

    @property
    def is_terraforms(self) -> bool:
        return any(names.TERRAFORM_KEY in server["metadata"] for server in self._discovery.owned.all["server"])

    def found_for_terraform(self, plan: Plan, values: Values) -> Found:
        # Few runs need this, and each task pays for its imports.
        from ..terraform.imports import look_up

        return look_up(self._api, plan.cluster, self._discovery.owned, self._discovery.zone, values)

    def prove(self, plan: Plan, values: Values, detours: Iterable[tuple[Stage, Values]]) -> None:
        # The prover is large, and each task pays for its imports.
        from .proof import prove_plan

        prove_plan(self._api, plan, values, self._discovery.zone, self._settings, self._findings, detours)

    def wait_for_names(self) -> None:
        zone = self._discovery.zone
        tag = names.cluster_tag(self.plan.cluster.name)

        def outstanding() -> list[str]:
            records = record_sets(self._api, zone, description=tag) if zone else []
            return [f"{record['name']} is {record['status']}" for record in records if record["status"] != "ACTIVE"]

        wait_for("Designate", outstanding, self._settings.timeout, self._say)

    def balancer_problems(self, plan: Plan, values: Values) -> list[str]:
        # Not every provider reports health, so only a pool whose members are all known to be down counts.
        problems = []
        for balancer in owned_of(self._api, "load_balancer", plan.cluster.name):
            for pool in children(self._api, balancer, "pools"):
                if all(member["operating_status"] == "ERROR" for member in pool_members(self._api, pool)):
                    problems.append(f"the pool {pool['name']} has no healthy member")
        return problems

    def booted_otherwise(self, context: ApplyContext, roles: Collection[Role]) -> dict[str, str]:
        cluster = context.plan.cluster
        wanted = {names.ROLE_VALUES[role] for role in roles}
        booting = [group for group in cluster.groups if not must_be_pushed(cluster, group, self._settings)]
        current = {(group.name, boot_digest(context.user_data(group))) for group in booting}
        outdated = {}
        for server in owned_of(self._api, "server", cluster.name):
            metadata = server["metadata"]
            group = metadata.get(names.GROUP_KEY, "")
            if metadata.get(names.ROLE_KEY) in wanted and (group, metadata.get(BOOT_KEY)) not in current:
                outdated[server["name"]] = group
        return outdated
