"""nodeup brings a machine to what its config says. It can be run again, or cut off, at any moment."""

from __future__ import annotations

import fcntl
import logging
import sys
from functools import partial

from ..errors import SlipwayError
from ..instance.metadata import Metadata
from ..pki.keyset import KUBERNETES_CA
from . import paths
from .assets import install_assets
from .boot import Node, describe_machine
from .config import load_boot, load_config
from .containerd import containerd
from .control_plane import start_control_plane
from .handshake import obtain_certificates
from .host import Host
from .kubelet import kube_proxy, kubelet
from .renewal import schedule_renewal
from .services import ensure_running
from .system import packet_rules, prepare_system, write_hosts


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
    boot = load_boot(host)
    metadata = Metadata()
    machine = host.status.keep_trying("the instance's metadata", partial(describe_machine, boot, metadata))
    write_hosts(host, boot.get("APIServerIPs", []), boot["Slipway"].get("host_names", []))
    node = Node(host, metadata, machine, boot, load_config(host, boot, metadata))

    host.write(paths.CA, node.config["CAs"][KUBERNETES_CA])
    prepare_system(host, node.config)
    install_assets(host, node.config["Assets"])
    if "ControlPlane" in node.config:
        start_control_plane(node)
    else:
        obtain_certificates(node)
    services = [packet_rules(host, node.config["Network"]), containerd(host, node.config), kubelet(node)]
    ensure_running(host, [*services, *([kube_proxy(node)] if node.config["KubeProxy"] else [])])
    schedule_renewal(host)
