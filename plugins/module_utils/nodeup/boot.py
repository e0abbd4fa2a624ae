"""What a run of nodeup starts from: kube_env.yaml, the machine's own metadata, and the node config."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..egress import Egress
from ..instance.metadata import Metadata
from ..instance.s3 import InstanceS3Store
from ..store.base import Store
from ..store.folder import FolderStore
from .host import Host


@dataclass(frozen=True)
class Machine:
    name: str
    address: str
    # Empty for a machine with no cloud identity.
    provider_id: str
    certificate_names: tuple[str, ...]


@dataclass(frozen=True)
class Node:
    host: Host
    metadata: Metadata
    machine: Machine
    boot: dict[str, Any]
    config: dict[str, Any]

    @property
    def egress(self) -> Egress:
        return egress_of(self.config)

    def resolve(self, text: str) -> str:
        """The config is hashed before the cloud exists, so it holds references; kube_env.yaml holds their values."""
        return str(self.boot["Slipway"].get("values", {}).get(text, text))


def egress_of(config: dict[str, Any]) -> Egress:
    return Egress(**config.get("Egress", {}))


def describe_machine(boot: dict[str, Any], metadata: Metadata) -> Machine:
    if given := boot["Slipway"].get("machine"):
        return Machine(given["name"], given["address"], "", (given["name"], given["address"]))
    name, address = metadata.get("instance-id"), metadata.get("local-ipv4")
    # With several domains in the VPC's DHCP options, this holds several names.
    names = (name, *metadata.get("local-hostname").split()[:1], address, metadata.get("public-ipv4"))
    provider_id = f"aws:///{metadata.get('placement/availability-zone')}/{name}"
    return Machine(name, address, provider_id, tuple(filter(None, names)))


def open_store(location: dict[str, str], metadata: Metadata) -> Store:
    if "folder" in location:
        return FolderStore(Path(location["folder"]))
    return InstanceS3Store(metadata, location)
