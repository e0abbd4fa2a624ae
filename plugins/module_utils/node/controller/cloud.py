"""What the controller needs of a cloud."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_network
from pathlib import Path
from typing import Any, Protocol

from ...common.egress import Egress
from ...common.kube import Kube
from .config import ControllerConfig
from .groups import Groups
from .identity import Verifier
from .metrics import Metrics
from .node_cache import NodeOutline


@dataclass(frozen=True)
class CloudInstance:
    id: str
    # `running`, `terminated`, or any other word for one that is neither.
    state: str
    machine_type: str
    zone: str
    cluster: str
    group: str
    addresses: tuple[str, ...]


class Machines(Protocol):
    def could_be(self, name: str, node: NodeOutline) -> bool:
        """Return False for the Node of a machine with no cloud identity."""

    def of_nodes(self, nodes: Mapping[str, NodeOutline]) -> Mapping[str, CloudInstance]:
        """Return the instances that the cloud knows, by the Node's name, which its kubelet cannot choose."""

    def tidy_up(self) -> None:
        """Forget the machines that are gone."""


class Routes(Protocol):
    @property
    def pod_cidr(self) -> str: ...

    @property
    def node_prefix(self) -> int: ...

    def reconcile(self, wanted: Mapping[str, Any]) -> dict[str, str]:
        """Route each pod range to its instance. Return the problems, by instance id."""


def is_node_range(cidr: str, pod_cidr: str, node_prefix: int) -> bool:
    claimed = ip_network(cidr, strict=False)
    return claimed.network_address in ip_network(pod_cidr) and claimed.prefixlen == node_prefix and str(claimed) == cidr


class Targets(Protocol):
    def reconcile(self, addresses: set[str]) -> None:
        """Put these API-server-only machines behind the load balancer, and take out the others."""


@dataclass(frozen=True)
class ControllerContext:
    """What a cloud's `controller.py` builds its ControllerCloud from."""

    config: ControllerConfig
    egress: Egress
    groups: Groups
    kube: Kube
    metrics: Metrics
    credential_file: Path


@dataclass(frozen=True)
class ControllerCloud:
    verifier: Verifier
    machines: Machines
    routes: Routes | None
    targets: Targets | None = None
