"""The keys of the controller's config.json, which nodeup writes."""

from typing import TypedDict

from ...common.contract.kube_env import StoreLocation
from ...common.contract.node_config import EgressConfig


class ControllerConfig(TypedDict):
    """Each cloud adds keys, among them `cloud` with its name. Without that key, it is AWS."""

    cluster: str
    region: str
    store: StoreLocation
    egress: EgressConfig
    address: str
    port: int
    api_server: str
    # The names of the certificates that a node may ask for, and the CA keypair that signs them.
    certificates: list[str]
    keypair_id: str
    pod_cidr: str
    node_prefix: int
