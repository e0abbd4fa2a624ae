"""What the controller needs of a cloud."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ..clouds.aws.targets import ApiTargets
from .bootstrap import Verifier
from .node_cache import NodeOutline


class CloudInstance(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def state(self) -> str:
        """`running`, `terminated`, or any other word for one that is neither."""

    @property
    def machine_type(self) -> str: ...

    @property
    def zone(self) -> str: ...

    @property
    def cluster(self) -> str: ...

    @property
    def group(self) -> str: ...

    @property
    def addresses(self) -> tuple[str, ...]: ...


class Machines(Protocol):
    def could_be(self, name: str, node: NodeOutline) -> bool:
        """False for the Node of a machine with no cloud identity."""

    def of_nodes(self, nodes: Mapping[str, NodeOutline]) -> Mapping[str, CloudInstance]:
        """By the Node's name, which its kubelet cannot choose. What the cloud does not know is left out."""

    def tidy_up(self) -> None:
        """Forget the machines that are gone."""


class Routes(Protocol):
    @property
    def pod_cidr(self) -> str: ...

    @property
    def node_prefix(self) -> int: ...

    def reconcile(self, wanted: Mapping[str, Any]) -> dict[str, str]:
        """Take pod ranges to their machines. Return, by its id, why each that is not fully routed is not."""


@dataclass(frozen=True)
class ControllerCloud:
    verifier: Verifier
    machines: Machines
    routes: Routes | None
    targets: ApiTargets | None = None
