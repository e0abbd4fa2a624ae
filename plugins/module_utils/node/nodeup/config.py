"""kube_env.yaml, and the node config that it names by hash."""

from __future__ import annotations

from base64 import b64decode
from functools import partial
from typing import Any

from ...common.contract import paths
from ...common.contract.protocol import config_hash
from ...common.contract.report import parse_yaml
from ...common.store import layout
from ...common.store.base import require
from .boot import LocalMachine, NodeupCloud, open_store
from .handshake import fetch_config
from .host import Host
from .status import FatalError

_ROLES = {"ControlPlane": "control_plane", "APIServer": "api_server"}


def load_boot(host: Host) -> dict[str, Any]:
    return parse_yaml(host.path(paths.KUBE_ENV).read_bytes())


def load_config(host: Host, boot: dict[str, Any], cloud: NodeupCloud, machine: LocalMachine) -> dict[str, Any]:
    wanted = boot["NodeupConfigHash"]
    text = host.read(paths.NODE_CONFIG) or b""
    if config_hash(text) != wanted:
        if "ConfigServer" in boot:
            text = host.status.keep_trying("the handshake", partial(fetch_config, host, boot, cloud, machine))
        else:
            store = open_store(boot["Slipway"]["store"])
            path = layout.node_config(
                _ROLES[boot["InstanceGroupRole"]], boot["InstanceGroupName"], b64decode(wanted).hex()
            )
            text = host.status.keep_trying("the node config", partial(require, store, path))
        if config_hash(text) != wanted:
            raise FatalError(f"The node config has the hash {config_hash(text)}, not {wanted}. Run site.yml.")
        host.write(paths.NODE_CONFIG, text, 0o600)
    return parse_yaml(text)
