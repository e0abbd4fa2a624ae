"""The cloud seam: all that the operator's side asks of a cloud. `aws/` and `openstack/` each fill it in."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from ...module_utils.common.store.base import Store
from ..core.findings import Findings
from ..core.references import Values
from ..core.settings import Settings
from ..core.waiting import Say
from ..manifest.spec import Cluster, Group, Role
from ..model.api_endpoints import Ways
from ..model.plan import Plan
from ..model.stages import Stage

if TYPE_CHECKING:
    from ..operations.apply.state import State
    from ..operations.doctor.ssh_probes import Visits
    from ..state.nodes import Nodes
    from .context import Pass, Restraint
    from .doctor.examination import Examination
    from .removal import Step
    from .replacer import Replacer
    from .takeover import Takeover
    from .terraform.module import Found
    from .traces import Traces

UNLISTED_GROUP = (
    "This group is not in the manifest. It is left running, unless slipway_remove_groups has its InstanceGroup's name."
)


@dataclass(frozen=True)
class Machine:
    # The name of its Node, and of its Ansible host.
    id: str
    group: Group
    # pending, running, stopping, stopped or error.
    state: str
    zone: str
    private_address: str
    public_address: str
    image_id: str
    launched_at: float
    subnet: str
    key_name: str
    # The cloud's own id for it, where that is not the Node's name.
    cloud_id: str = ""


@dataclass(frozen=True)
class Shortfall:
    group: Group
    text: str
    # Whether the cloud has tried to launch a machine and failed, or will not try.
    is_stuck: bool = False


class Cloud(Protocol):
    """One cluster's place in a cloud."""

    @property
    def traces(self) -> Traces:
        """What the cloud and the store tell of where, and with what, the cluster was built."""

    @property
    def store(self) -> Store: ...

    def members_use_store(self) -> bool:
        """Whether members reach the store itself, and not a copy that the role pushes."""

    def machines(self, plan: Plan) -> list[Machine]:
        """Return those of the manifest's groups that are not on their way out."""

    def shortfalls(self, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
        """Say which groups have fewer machines than they want, and why if the cloud knows."""

    def console_output(self, machine: Machine) -> str: ...

    def logins(self, machines: list[Machine]) -> dict[str, str]:
        """Return the SSH user of each machine's image, by the machine's id."""

    def balancer_address(self, plan: Plan, role: str) -> str:
        """Return an empty string when there is no such balancer yet."""

    def member_addresses(self) -> Values:
        """Return the fixed addresses of the members, by reference."""

    def read_object(self, bucket: str, key: str, most_bytes: int) -> bytes:
        """Read from S3, with the operator's credentials."""

    def replacer(self, plan: Plan) -> Replacer: ...

    def takeover(self) -> Takeover:
        """Refuse, if a cluster of kOps' cannot be adopted on this cloud."""

    def teardown(self, plan: Plan) -> list[Step]:
        """Return the steps that delete all that the cluster owns in the cloud, in order."""

    def group_teardown(self, group: str) -> list[Step]:
        """Likewise for one instance group, which the manifest need not list."""

    def survey(self, plan: Plan, findings: Findings, say: Say) -> Builder:
        """Look up all that the manifest takes for granted, and what the cluster has already."""

    def examine(self, plan: Plan, visits: Visits) -> Examination:
        """Read a live cluster for the doctor."""


class Builder(Protocol):
    """What apply needs of a cloud, once that has been surveyed."""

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

    def store_for_members(self) -> dict[str, str]:
        """Where members find the store: their own way to it, or the folder of the copy that the role pushes."""

    def identities(self) -> dict[str, dict[str, Any]]:
        """What the controller knows each group's machines by: that part of the group's record."""

    def observe_ways(self, plan: Plan) -> Ways:
        """Tell the ways in from the cloud, for a store that does not record them."""

    def has_api_balancer(self, kind: str) -> bool: ...

    def make_pass(
        self,
        plan: Plan,
        state: State,
        nodes: Nodes,
        save: Callable[[Pass], None],
        retired: Iterable[str],
        preview: bool,
        restraint: Restraint,
    ) -> Pass:
        """Call `save` for the store, bring the cloud in line, and delete the API balancers of the `retired` classes."""

    @property
    def is_terraforms(self) -> bool:
        """Whether the machines come from the files of terraform.yml."""

    def fill_store(self, plan: Plan, state: State, save: Callable[[Pass], None], preview: bool) -> Pass:
        """Do that part of a pass which Terraform does not: call `save`, and make what holds or needs a secret."""

    def found_for_terraform(self, plan: Plan, values: Values) -> Found:
        """Add to a preview's values the ids by which Terraform imports what exists."""

    def prove(self, plan: Plan, values: Values, detours: Iterable[tuple[Stage, Values]]) -> None:
        """`values` are those that a preview has found. Of a stage on the way, only its detours count."""

    def wait_for_names(self) -> None:
        """Return once the cloud's name servers give the records that the last pass wrote."""

    def balancer_problems(self, plan: Plan, values: Values) -> list[str]:
        """Say why the manifest's API balancer is not ready for callers."""

    def booted_otherwise(self, run: Pass, roles: Collection[Role]) -> dict[str, str]:
        """Return the group of each machine, by id, that did not boot with the config that this pass gives its group.

        Those that are stopped, wait in a warm pool or are in a group that the manifest has dropped count too.
        """


def open_cloud(cluster: Cluster, settings: Settings) -> Cloud:
    # Each SDK takes a second to import, and only one need be installed.
    if cluster.openstack:
        from ..clouds.openstack.cloud import OpenStackCloud

        return OpenStackCloud(cluster, settings)
    from ..clouds.aws.cloud import AwsCloud

    return AwsCloud(cluster, settings)
