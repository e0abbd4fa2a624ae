"""All that the operator's side asks of a cloud. Each cloud's `cloud.py` has a subclass."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Protocol

from ...module_utils.common.changes import Change
from ..core.findings import Findings
from ..core.references import Values
from ..core.waiting import Say
from ..model.plan import Plan
from .machine import Machine, Shortfall
from .session import Session

# Most tasks use none of these, and each task is a process that pays for its imports.
if TYPE_CHECKING:
    from .doctor.examination import Examination, NodeFiles
    from .reconciler import Reconciler
    from .removal import Step
    from .replacer import Replacer


class Takeover(Protocol):
    def objections(self, plan: Plan) -> Iterable[tuple[str, str]]:
        """Return each field that rules the adoption out, with the reason."""

    def claim_rules(self, plan: Plan, *, check: bool) -> list[Change]:
        """Mark kOps' rules for the access lists as the cluster's, so that they go when they leave the manifest."""

    def unmanaged(self, plan: Plan) -> list[str]:
        """Say what of kOps' stays in the cloud that no apply will change."""

    def openings(self, plan: Plan) -> Step:
        """Return the step that deletes the rules of kOps' which let workers reach etcd."""

    def control_plane(self, plan: Plan) -> Step:
        """Return the step that ends the control-plane nodes and API servers, whoever made them. Their volumes stay."""

    def additions(self, plan: Plan) -> list[Step]:
        """Return the steps that delete what the adoption has added, once its control plane is gone."""


class Inspector(Protocol):
    def newer_images(self, machines: list[Machine]) -> dict[str, str]:
        """Return, by group, a later build of an image that its machines run, as the manifest would name it."""

    def descriptions(self) -> dict[str, Callable[[], object]]:
        """Return, for each kind of resource, a read of the cloud's own description of those that the cluster has."""


class Cloud(Session, ABC):
    """One cluster's place in a cloud."""

    def plan_in_effect(self, plan: Plan) -> Plan:
        """Return the Plan without the defaults that apply has not given the cluster."""
        return plan

    @abstractmethod
    def machines(self, plan: Plan) -> list[Machine]:
        """Return those of the manifest's groups that are not on their way out."""

    @abstractmethod
    def shortfalls(self, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
        """Say which groups have fewer machines than they want, and why if the cloud knows."""

    @abstractmethod
    def console_output(self, machine: Machine) -> str: ...

    @abstractmethod
    def logins(self, machines: list[Machine]) -> dict[str, str]:
        """Return the SSH user of each machine's image, by the machine's id."""

    @abstractmethod
    def balancer_address(self, plan: Plan, role: str) -> str:
        """Return an empty string when there is no such balancer yet."""

    @abstractmethod
    def control_plane_addresses(self) -> Values:
        """Return the fixed addresses of the control-plane nodes, by reference."""

    @abstractmethod
    def read_object(self, bucket: str, key: str, most_bytes: int) -> bytes:
        """Read from a bucket, with the operator's credentials."""

    @abstractmethod
    def inspector(self, plan: Plan) -> Inspector: ...

    @abstractmethod
    def replacer(self, plan: Plan) -> Replacer: ...

    @abstractmethod
    def takeover(self) -> Takeover:
        """Refuse, if a cluster of kOps' cannot be adopted on this cloud."""

    @abstractmethod
    def teardown(self, plan: Plan) -> list[Step]:
        """Return the steps that delete all that the cluster owns in the cloud, in order."""

    @abstractmethod
    def group_teardown(self, group: str) -> list[Step]:
        """Likewise for one instance group, which the manifest need not list."""

    @abstractmethod
    def member_teardown(self, group: str, volumes: Collection[str]) -> list[Step]:
        """Likewise for a control-plane group, with its fixed addresses and, last, its etcd volumes of these names."""

    @abstractmethod
    def discover(self, plan: Plan, findings: Findings, say: Say, *, outline: bool) -> Reconciler:
        """Look up all that the manifest takes for granted, and what the cluster has already.

        `outline` is for writing Terraform's files. Terraform compares settings itself, so a preview may then leave
        out updates that take calls of their own to find, and that move no traffic.
        """

    @abstractmethod
    def examine(self, plan: Plan, node_files: NodeFiles) -> Examination:
        """Read a live cluster for the doctor."""
