"""nodeup brings a machine to what its config says. It can be run again, or cut off, at any moment."""

from __future__ import annotations

import fcntl
import logging
import sys
from base64 import b64decode
from functools import partial
from typing import Any

import yaml

from ..errors import SlipwayError
from ..instance.metadata import Metadata
from ..pki.keyset import KUBERNETES_CA
from ..protocol import config_hash
from ..store import layout
from ..store.base import require
from . import paths
from .assets import install_assets
from .boot import Node, describe_machine, open_store
from .containerd import containerd
from .control_plane import start_control_plane
from .handshake import fetch_config, obtain_certificates
from .host import Host
from .kubelet import kube_proxy, kubelet
from .services import ensure_running
from .status import FatalError
from .system import packet_rules, prepare_system, write_hosts

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    if sys.argv[1:] == ["controller"]:
        from ..controller.main import main as run_controller

        return run_controller()
    host = Host()
    host.path(paths.STATE).mkdir(parents=True, exist_ok=True)
    with host.path(f"{paths.STATE}/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            converge(host)
        except (SlipwayError, OSError) as error:
            host.status.report("failed", f"nodeup failed: {error}")
            return 1
        host.path(paths.IN_SERVICE).touch()
        host.status.report("done", f"nodeup is done, after {len(host.status.changes)} changes")
    return 0


def converge(host: Host) -> None:
    boot = yaml.load(host.path(paths.KUBE_ENV).read_bytes(), _Loader)
    metadata = Metadata()
    machine = host.status.keep_trying("the instance's metadata", partial(describe_machine, metadata))
    write_hosts(host, boot.get("APIServerIPs", []), boot["Slipway"].get("host_names", []))
    node = Node(host, metadata, machine, boot, _load_config(host, boot, metadata))

    host.write(paths.CA, node.config["CAs"][KUBERNETES_CA])
    prepare_system(host, node.config)
    install_assets(host, node.config["Assets"])
    if "ControlPlane" in node.config:
        start_control_plane(node)
    else:
        obtain_certificates(node)
    services = [packet_rules(host, node.config["Network"]), containerd(host, node.config), kubelet(node)]
    ensure_running(host, [*services, *([kube_proxy(node)] if node.config["KubeProxy"] else [])])


def _load_config(host: Host, boot: dict[str, Any], metadata: Metadata) -> dict[str, Any]:
    wanted = boot["NodeupConfigHash"]
    text = host.read(paths.NODE_CONFIG) or b""
    if config_hash(text) != wanted:
        if "ConfigServer" in boot:
            text = host.status.keep_trying("the handshake", partial(fetch_config, boot, metadata))
        else:
            store = open_store(boot["Slipway"]["store"], metadata)
            path = layout.node_config("control_plane", boot["InstanceGroupName"], b64decode(wanted).hex())
            text = host.status.keep_trying("the node config", partial(require, store, path))
        if config_hash(text) != wanted:
            raise FatalError(f"The node config has the hash {config_hash(text)}, not {wanted}. Run site.yml.")
        host.write(paths.NODE_CONFIG, text, 0o600)
    return dict(yaml.load(text, _Loader))
