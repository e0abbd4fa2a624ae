"""kube_env.yaml, and the node config that it names by hash."""

from base64 import b64decode
from functools import partial

from ...common.contract import paths
from ...common.contract.kube_env import KubeEnv
from ...common.contract.node_config import NodeConfig
from ...common.contract.protocol import config_hash
from ...common.contract.report import parse_kube_env, parse_node_config
from ...common.store import layout
from ...common.store.base import require
from .boot import LocalMachine, NodeupCloud, open_store
from .handshake import fetch_config
from .host import Host
from .status import FatalError

_ROLES = {"ControlPlane": "control_plane", "APIServer": "api_server"}


def load_boot(host: Host) -> KubeEnv:
    return parse_kube_env(host.path(paths.KUBE_ENV).read_bytes())


def load_config(host: Host, boot: KubeEnv, cloud: NodeupCloud, machine: LocalMachine) -> NodeConfig:
    wanted = boot["NodeupConfigHash"]
    text = host.read(paths.NODE_CONFIG) or b""
    if config_hash(text) != wanted:
        if "ConfigServer" in boot:
            text = host.status.keep_trying("the handshake", partial(fetch_config, host, boot, cloud, machine))
        else:
            role = _ROLES[boot["InstanceGroupRole"]]
            path = layout.node_config(role, boot["InstanceGroupName"], b64decode(wanted).hex())
            text = host.status.keep_trying("the node config", partial(require, open_store(boot, cloud), path))
        if config_hash(text) != wanted:
            raise FatalError(f"The node config has the hash {config_hash(text)}, not {wanted}. Run site.yml.")
        host.write(paths.NODE_CONFIG, text, 0o600)
    host.written.add(paths.NODE_CONFIG)
    return parse_node_config(text)
