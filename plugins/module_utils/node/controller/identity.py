"""Who is calling the controller. Each cloud has a verifier that turns a Call into an Identity."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ...common.contract.records import GroupRecord
from ...common.pki.node_profiles import GROUP_PREFIX, JOIN_PREFIX, MACHINE_PREFIX, NODE_PREFIX, NODES_GROUP
from .groups import Groups
from .refusal import unverified

# How far a signed request's date may be from the controller's clock.
MAX_AGE_SECONDS = 15 * 60


@dataclass(frozen=True)
class ClientCertificate:
    """A certificate that TLS has already checked against the cluster's CA."""

    common_name: str = ""
    organization: str = ""
    names: tuple[str, ...] = ()

    def is_of(self, node_name: str) -> bool:
        return (self.common_name, self.organization) == (NODE_PREFIX + node_name, NODES_GROUP)


class Call(NamedTuple):
    """The parts of a request that identify its sender."""

    token: str
    certificate: ClientCertificate = ClientCertificate()
    address: str = ""
    proof: str = ""


@dataclass(frozen=True)
class Identity:
    node_name: str
    certificate_names: tuple[str, ...]
    group: GroupRecord
    # It holds the node's present key, so it may be registered already.
    renews: bool
    in_cloud: bool = True
    # The last check, which may leave a record. It gets the keys of a request that is sound in every other way.
    admit: Callable[[dict[str, str]], None] | None = None


class Verifier(Protocol):
    def verify(self, call: Call, body: bytes) -> Identity: ...


def identify_machine(certificate: ClientCertificate, groups: Groups) -> Identity | None:
    """Identify a machine with no cloud identity by its certificate. Return None for any other caller."""
    prefix = next((p for p in (JOIN_PREFIX, MACHINE_PREFIX) if certificate.common_name.startswith(p)), None)
    if prefix is None:
        return None
    name = certificate.common_name[len(prefix) :]
    group = groups.get(certificate.organization.partition(GROUP_PREFIX)[2])
    if group is None or group["role"] != "node":
        raise unverified(f"the certificate of {name} names no worker group")
    return Identity(name, certificate.names, group, renews=prefix == MACHINE_PREFIX, in_cloud=False)
