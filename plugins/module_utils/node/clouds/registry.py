"""The one place that chooses a cloud, apart from the launcher. Only the entry point imports it."""

from pathlib import Path

from ...common.contract.kube_env import KubeEnv, StoreLocation
from ...common.store.base import Store
from ...common.store.folder import FolderStore
from ..controller.cloud import ControllerCloud, ControllerContext
from ..nodeup.boot import NodeupCloud
from ..nodeup.host import Host
from .aws.metadata import Metadata
from .aws.nodeup import OnAws
from .aws.s3 import InstanceS3Store
from .openstack.nodeup import OnOpenStack
from .openstack.swift import InstanceSwiftStore


def nodeup_cloud(host: Host, boot: KubeEnv) -> NodeupCloud:
    return OnOpenStack(host) if boot["CloudProvider"] == "openstack" else OnAws(boot["Slipway"])


def controller_cloud(context: ControllerContext) -> ControllerCloud:
    # Imported late: a zipapp is compiled at each start, and only the controller needs these.
    from .aws.controller import on_aws
    from .openstack.controller import on_openstack

    return on_openstack(context) if context.config.get("cloud") == "openstack" else on_aws(context)


def open_store(location: StoreLocation, credential_file: Path) -> Store:
    """Open the state store for the controller, to which systemd hands its own copy of the cloud's credential."""
    if "folder" in location:
        return FolderStore(Path(location["folder"]))
    if "swift" in location:
        return InstanceSwiftStore(credential_file, location)
    return InstanceS3Store(Metadata(), location)
