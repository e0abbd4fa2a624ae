"""What a run of nodeup starts from: kube_env.yaml, the machine's own metadata, and the node config."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ...common.contract import paths
from ...common.egress import Egress
from ...common.store.base import Store
from ...common.store.folder import FolderStore
from ..clouds.aws.metadata import Metadata
from ..clouds.aws.s3 import InstanceS3Store
from ..clouds.openstack.swift import InstanceSwiftStore
from .host import Host


@dataclass(frozen=True)
class LocalMachine:
    name: str
    address: str
    # Empty for a machine with no cloud identity.
    provider_id: str
    certificate_names: tuple[str, ...]


class NodeupCloud(Protocol):
    """All that nodeup does one way on AWS and another on OpenStack."""

    def describe_machine(self) -> LocalMachine: ...

    def identify(self, body: bytes) -> dict[str, str]:
        """Return the headers that tell the bootstrap controller who sends this body."""

    def attach_volume(self, node: Node, volume_id: str, device_name: str) -> Path:
        """One attempt to get the device of an etcd volume whose serial number no disk has."""

    def controller_config(self, node: Node, spec: dict[str, Any]) -> dict[str, Any]: ...

    def controller_files(self) -> tuple[str, ...]:
        """What the controller is handed besides its config and keys. This waits until they are there."""


@dataclass(frozen=True)
class Node:
    host: Host
    cloud: NodeupCloud
    machine: LocalMachine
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


def describe_machine(boot: dict[str, Any], cloud: NodeupCloud) -> LocalMachine:
    if given := boot["Slipway"].get("machine"):
        return LocalMachine(given["name"], given["address"], "", (given["name"], given["address"]))
    return cloud.describe_machine()


def open_store(location: dict[str, str], credential_file: Path = Path(paths.CLOUD_CREDENTIAL)) -> Store:
    if "folder" in location:
        return FolderStore(Path(location["folder"]))
    if "swift" in location:
        return InstanceSwiftStore(credential_file, location)
    return InstanceS3Store(Metadata(), location)
