"""The steps of one run of nodeup, in order. A run can be repeated, or cut off, at any moment."""

import json
import os
from base64 import b64decode
from functools import partial

from ...common.contract import paths
from ...common.contract.kube_env import KubeEnv
from ...common.contract.node_config import HostConfig
from ...common.errors import SlipwayError
from ...common.files import ensure_file
from ...common.pki.keyset import KUBERNETES_CA
from ...common.pki.node_profiles import KUBE_PROXY
from . import renewal, reporting
from .addons import ensure_addons
from .api_server import start_api_server_alone
from .assets import install_assets, remove_unused_assets
from .boot import Node, NodeupCloud, describe_machine
from .config import load_config
from .containerd import start_containerd
from .control_plane import start_control_plane
from .egress import calling_out, set_up_egress
from .etcd import agent
from .handshake import obtain_certificates
from .health import wait_until_healthy
from .hooks import Hooks
from .host import Host
from .kernel import set_up_kernel
from .kubelet import kube_proxy, kubelet
from .mounts import ensure_mounts
from .networkd import set_up_network
from .nvidia import ensure_gpu_software
from .packages import ensure_packages
from .renewal import outdate_leaves, report_expiry
from .services import command, ensure_absent, ensure_running, ensure_timer
from .spare import keep_spare
from .standing import why_no_node
from .switchover import await_api, await_new_server, reaches_api
from .system import packet_rules, write_hosts
from .trial import Trial
from .undo_log import add_files, keep_files
from .watching import keep_watch


def converge(host: Host, trial: Trial, boot: KubeEnv, cloud: NodeupCloud) -> None:
    host.status.report("running", "nodeup has started")
    reporting.install_reporter(host)
    machine = host.status.keep_trying("the instance's metadata", partial(describe_machine, boot, cloud))
    ensure_file(host.path(paths.MACHINE), json.dumps(vars(machine)).encode(), 0o644)
    slipway = boot["Slipway"]
    write_hosts(host, boot.get("APIServerIPs", []), slipway.get("host_names", []), slipway.get("pinned_hosts"))
    node = Node(host, cloud, machine, boot, load_config(host, boot, cloud, machine))

    host.write(paths.CA, node.config["CAs"][KUBERNETES_CA])
    # A change can cut a worker off, and leave all its units healthy.
    keeps_api = trial.is_on and reaches_api(node)
    hooks = Hooks(host, node.config)
    prepare_machine(node, hooks)
    cloud.wait_until_in_service(node)
    outdate_leaves(host, node.config.get("LeafGeneration", 0))
    join_cluster(node)
    # Before the health checks: kube-proxy may wait for what only the cloud controller manager tells.
    failed = ensure_addons(node)
    # Under an alarm of etcd a new machine cannot register, and the agent runs nodeup again once it can.
    if host.path(paths.IN_SERVICE).exists() or not host.path(agent.AWAITS_WRITES).exists():
        wait_until_healthy(host, node.config["HealthChecks"], partial(why_no_node, node))
    trial.require_steady()
    ensure_timer(host, renewal.TIMER, renewal.TIMER_TEXT)
    ensure_timer(host, reporting.TIMER, reporting.TIMER_TEXT)
    report_expiry(node)
    cloud.report_in_service(node)
    hooks.start("last")
    hooks.require_success()
    if keeps_api:
        await_api(node)
    if failed:
        raise SlipwayError("; ".join(f"the add-on {failure}" for failure in failed))
    keep_spare(node)
    keep_watch(host)
    trial.passed()
    reporting.note_written_files(host)
    host.path(paths.IN_SERVICE).touch()
    remove_unused_assets(host, node.config["Assets"])


def prepare_machine(node: Node, hooks: Hooks) -> None:
    host = node.host
    config = node.config
    etcd = config["ControlPlane"]["etcd"] if "ControlPlane" in config else []
    set_up_egress(host, node.egress)
    # For the package manager, which nodeup runs itself.
    os.environ.update(node.egress.environment())
    set_up_disks(host, config, {node.resolve(spec["volume"]): spec["device"] for spec in etcd})
    ensure_packages(host, config)
    set_up_kernel(host, config)
    set_up_network(node)
    install_assets(host, config["Assets"], node.egress)
    ensure_gpu_software(host, config.get("GPUDriver", ""))
    hooks.install()
    hooks.start("first")
    start_containerd(host, config)
    hooks.start("runtime")


def set_up_disks(host: Host, config: HostConfig, etcd_volumes: dict[str, str]) -> None:
    """Formatting a volume may need a package, whose source a file adds. Other files may belong on that volume."""
    files = manifest_files(config)
    mounted = tuple(f"{mount['path']}/" for mount in config["Mounts"])
    if mounted:
        add_files(host, "files", {path: file for path, file in files.items() if not path.startswith(mounted)})
    ensure_mounts(host, config["Mounts"], etcd_volumes)
    keep_files(host, "files", files)


def manifest_files(config: HostConfig) -> dict[str, tuple[bytes, int]]:
    return {file["path"]: (b64decode(file["base64"]), file["mode"]) for file in config["Files"]}


def join_cluster(node: Node) -> None:
    config = node.config
    if "ControlPlane" in config:
        start_control_plane(node)
    elif "KubeAPIServer" in config:
        start_api_server_alone(node)
    else:
        obtain_certificates(node)
        await_new_server(node)
    start_node_services(node)


def start_node_services(node: Node) -> None:
    host = node.host
    config = node.config
    services = [packet_rules(host, config["Network"]), calling_out(host, kubelet(node))]
    if config["KubeProxy"]:
        services.append(kube_proxy(node, config["KubeProxy"]["flags"]))
    else:
        ensure_absent(host, KUBE_PROXY, command(KUBE_PROXY, {"cleanup": "true"}))
    ensure_running(host, services)
