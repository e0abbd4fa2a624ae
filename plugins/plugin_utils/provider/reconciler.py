"""What apply needs of a cloud. `Cloud.discover` gives one."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, Protocol

from ...module_utils.common.pki.keyset import Keyset
from ...module_utils.common.store.base import Store
from ..core.references import Values
from ..core.settings import Settings
from ..manifest.spec import Role
from ..model.api_endpoints import ApiEndpoints
from ..model.plan import Plan
from ..model.stages import Stage
from ..state.nodes import Nodes
from .context import ApplyContext, Restraint

if TYPE_CHECKING:
    from .terraform.module import Found

UNLISTED_GROUP = (
    "This group is not in the manifest. It is left running, unless slipway_remove_groups has its InstanceGroup's name."
)


class StoredState(Protocol):
    store: Store
    keysets: dict[str, Keyset]


class Reconciler(Protocol):
    """What apply needs of a cloud, after discovery."""

    @property
    def plan(self) -> Plan:
        """The manifest's Plan, with what only the cloud could tell."""

    @property
    def found_fields(self) -> dict[str, str]:
        """The fields that the manifest left to the cloud, as slipway_set would give them."""

    @property
    def has_volumes(self) -> bool: ...

    @property
    def has_machines(self) -> bool: ...

    def store_for_control_plane(self) -> dict[str, str]:
        """Return where the control plane finds the store: at its own address, or in the copy that the role pushes."""

    def identities(self) -> dict[str, dict[str, Any]]:
        """What the controller knows each group's machines by: that part of the group's record."""

    def observe_api_endpoints(self, plan: Plan) -> ApiEndpoints:
        """Read the API endpoints from the cloud, for a store that does not record them."""

    def has_api_balancer(self, kind: str) -> bool: ...

    def reconcile(
        self,
        plan: Plan,
        state: StoredState,
        nodes: Nodes,
        save: Callable[[ApplyContext], None],
        retired: Iterable[str],
        preview: bool,
        restraint: Restraint,
    ) -> ApplyContext:
        """Call `save` for the store, bring the cloud in line, and delete the API balancers of the `retired` classes."""

    @property
    def is_terraforms(self) -> bool:
        """Whether the machines come from the files of terraform.yml."""

    def fill_store(
        self, plan: Plan, state: StoredState, save: Callable[[ApplyContext], None], preview: bool
    ) -> ApplyContext:
        """Do the part of an apply that Terraform does not: call `save`, and make what holds or needs a secret."""

    def found_for_terraform(self, plan: Plan, values: Values) -> Found:
        """Add to a preview's values the ids by which Terraform imports what exists."""

    def prove(self, plan: Plan, values: Values, detours: Iterable[tuple[Stage, Values]]) -> None:
        """Prove the flows with a preview's `values`. Of an intermediate stage, only its detours count."""

    def wait_for_names(self) -> None:
        """Return once the cloud's name servers give the records that the last apply wrote."""

    def balancer_problems(self, plan: Plan, values: Values) -> list[str]:
        """Say why the manifest's API balancer is not ready for callers."""

    def booted_otherwise(self, context: ApplyContext, roles: Collection[Role]) -> dict[str, str]:
        """Return the group of each machine, by id, that did not boot with the config that this apply gives its group.

        Those that are stopped, wait in a warm pool or are in a group that the manifest has dropped count too.
        """


def is_left_to_terraform(reconciler: Reconciler, settings: Settings) -> bool:
    return settings.cloud_by == "terraform" if settings.cloud_by else reconciler.is_terraforms
