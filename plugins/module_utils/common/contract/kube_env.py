"""The keys of kube_env.yaml, which tells a machine how to find its node config and nodeup.

Python 3.9 has no NotRequired, so here and in the other contracts a private base class holds the optional keys.
"""

from collections.abc import Sequence
from typing import TypedDict


class StoreLocation(TypedDict, total=False):
    """How a machine reaches the state store: by `folder` (a copy on its disk), `url` (S3) or `swift`."""

    folder: str
    url: str
    region: str
    owner: str
    swift: str
    proxy: str


class NodeupSource(TypedDict):
    sha256: str
    # In the state store, or on the bootstrap controller.
    path: str


class MachineIdentity(TypedDict):
    name: str
    address: str


class _SlipwayEnvOptions(TypedDict, total=False):
    # The URL of each cloud service that the machine calls.
    endpoints: dict[str, str]
    # For /etc/hosts: more names with their addresses, and the names of APIServerIPs.
    pinned_hosts: dict[str, Sequence[str]]
    host_names: list[str]
    # Not on workers. `values` resolves the references in the node config.
    store: StoreLocation
    values: dict[str, str]
    # The certificates that a new worker asks for along with its config.
    certificates: list[str]
    # Only on a machine with no cloud identity.
    machine: MachineIdentity


class SlipwayEnv(_SlipwayEnvOptions):
    region: str
    nodeup: NodeupSource


class _ConfigServerOptions(TypedDict, total=False):
    tlsServerName: str


class ConfigServer(_ConfigServerOptions):
    servers: Sequence[str]
    CACertificates: str


class _KubeEnvOptions(TypedDict, total=False):
    # A worker has ConfigServer, and any other machine has ConfigBase.
    ConfigBase: str
    ConfigServer: ConfigServer
    APIServerIPs: Sequence[str]


class KubeEnv(_KubeEnvOptions):
    """The keys outside `Slipway` are kOps' own."""

    CloudProvider: str
    ClusterName: str
    InstanceGroupName: str
    InstanceGroupRole: str
    NodeupConfigHash: str
    Slipway: SlipwayEnv
