"""nodeup brings a machine to what its config says. It can be run again, or cut off, at any moment."""

from __future__ import annotations

import fcntl
import json
import logging
import os
import sys
import time
from base64 import b64decode
from functools import partial

from ..common.contract import paths
from ..common.contract.report import parse_yaml
from ..common.errors import SlipwayError
from ..common.files import ensure_file
from ..common.pki.keyset import KUBERNETES_CA
from ..common.pki.node_profiles import KUBE_PROXY
from .clouds.aws.warm_pool import report_in_service, wait_until_in_service
from .clouds.registry import open_cloud
from .nodeup import renewal, reporting
from .nodeup.addons import STEP, ensure_addons, one_pass
from .nodeup.api_server import start_api_server_alone
from .nodeup.assets import install_assets, remove_unused_assets
from .nodeup.boot import LocalMachine, Node, describe_machine, open_store
from .nodeup.config import load_boot, load_config
from .nodeup.containerd import start_containerd
from .nodeup.control_plane import start_control_plane
from .nodeup.egress import calling_out, set_up_egress
from .nodeup.etcd import agent
from .nodeup.etcd.member import AwaitsRestoreError
from .nodeup.handshake import obtain_certificates
from .nodeup.health import wait_until_healthy
from .nodeup.hooks import Hooks
from .nodeup.host import Host
from .nodeup.kubelet import kube_proxy, kubelet
from .nodeup.mounts import ensure_mounts
from .nodeup.packages import ensure_packages
from .nodeup.renewal import outdate_leaves, report_expiry
from .nodeup.services import command, ensure_absent, ensure_running, ensure_timer
from .nodeup.switchover import await_api, await_new_server, reaches_api
from .nodeup.system import packet_rules, set_up_kernel, write_hosts
from .nodeup.trial import Trial
from .nodeup.undo_log import keep_files

log = logging.getLogger(__name__)

# The report is made every minute, which is too often to ask the metadata service.
MACHINE = f"{paths.STATE}/machine.json"
PUBLISH_PAUSES = (0, 1, 2)


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    if sys.argv[1:] == ["controller"]:
        from .controller.main import main as run_controller

        return run_controller()
    host = Host()
    if sys.argv[1:] == [agent.STEP]:
        node = load_node(host)
        agent.Agent(node, open_store(node.boot["Slipway"]["store"])).run()
    if sys.argv[1:] == [reporting.PRINT_STEP]:
        print(reporting.make_report(host, installed_node(host)).text())
        return 0
    if sys.argv[1:] == [reporting.PUBLISH_STEP]:
        publish_report(host)
        return 0
    host.path(paths.STATE).mkdir(parents=True, exist_ok=True)
    with host.path(f"{paths.STATE}/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return retry_addons(host) if sys.argv[1:] == [STEP] else run(host)


def run(host: Host) -> int:
    try:
        if converge_or_go_back(host):
            # The program may be another one too. The lock is released as this process becomes it.
            os.execv(sys.executable, [sys.executable, "-I", paths.PROGRAM])
    except AwaitsRestoreError as waiting:
        host.status.report("done", str(waiting))
        return 0
    except (SlipwayError, OSError) as error:
        host.status.report("failed", f"nodeup failed: {error}")
        publish_report(host)
        return 1
    host.status.report("done", f"nodeup is done, after {len(host.status.changes)} changes")
    # A machine that is joining has its Node within seconds.
    for pause in PUBLISH_PAUSES:
        time.sleep(pause)
        if publish_report(host):
            break
    return 0


def converge_or_go_back(host: Host) -> bool:
    """Return whether the last good config has been put back in place, and must now be run."""
    trial = Trial(host)
    if trial.obey_request():
        return True
    trial.begin()
    try:
        converge(host, trial)
    except AwaitsRestoreError:
        # The config before names the volumes that are lost, so it is none to go back to.
        trial.passed()
        raise
    except (SlipwayError, OSError) as error:
        if trial.failed(str(error)):
            return True
        raise
    return False


def publish_report(host: Host) -> bool:
    node = installed_node(host)
    return node is not None and reporting.publish(node)


def installed_node(host: Host) -> Node | None:
    """Return the node as its files describe it, with nothing fetched or waited for; or None if they do not yet."""
    try:
        boot = load_boot(host)
        machine = LocalMachine(**json.loads(host.path(MACHINE).read_bytes()))
        config = parse_yaml(host.path(paths.NODE_CONFIG).read_bytes())
    except OSError:
        return None
    return Node(host, open_cloud(host, boot), machine, boot, config)


def load_node(host: Host) -> Node:
    boot = load_boot(host)
    cloud = open_cloud(host, boot)
    machine = describe_machine(boot, cloud)
    return Node(host, cloud, machine, boot, load_config(host, boot, cloud, machine))


def retry_addons(host: Host) -> int:
    """This leaves the status file alone, since that tells of nodeup's own last run."""
    try:
        outcome = one_pass(load_node(host))
    except (SlipwayError, OSError) as error:
        log.info("%s", error)
        return 1
    for line in (*outcome.changes, *outcome.waiting, *outcome.failed):
        log.info("%s", line)
    return 1 if outcome.waiting else 0


def converge(host: Host, trial: Trial) -> None:
    host.status.report("running", "nodeup has started")
    reporting.install_reporter(host)
    boot = load_boot(host)
    cloud = open_cloud(host, boot)
    machine = host.status.keep_trying("the instance's metadata", partial(describe_machine, boot, cloud))
    ensure_file(host.path(MACHINE), json.dumps(vars(machine)).encode(), 0o644)
    own = boot["Slipway"]
    write_hosts(host, boot.get("APIServerIPs", []), own.get("host_names", []), own.get("pinned_hosts"))
    node = Node(host, cloud, machine, boot, load_config(host, boot, cloud, machine))

    host.write(paths.CA, node.config["CAs"][KUBERNETES_CA])
    # A change can cut a worker off, and leave all its units healthy.
    keeps_api = trial.is_on and reaches_api(node)
    hooks = Hooks(host, node.config)
    prepare_machine(node, hooks)
    wait_until_in_service(node)
    outdate_leaves(host, node.config.get("LeafGeneration", 0))
    join_cluster(node)
    # Before the health checks: kube-proxy may wait for what only the cloud controller manager tells.
    failed = ensure_addons(node)
    # Under an alarm of etcd a new machine cannot register, and the agent runs nodeup again once it can.
    if host.path(paths.IN_SERVICE).exists() or not host.path(agent.AWAITS_WRITES).exists():
        wait_until_healthy(host, node.config["HealthChecks"])
    trial.require_steady()
    ensure_timer(host, renewal.TIMER, renewal.TIMER_TEXT)
    ensure_timer(host, reporting.TIMER, reporting.TIMER_TEXT)
    report_expiry(node)
    report_in_service(node)
    hooks.start("last")
    hooks.require_success()
    if keeps_api:
        await_api(node)
    if failed:
        raise SlipwayError("; ".join(f"the add-on {failure}" for failure in failed))
    trial.passed()
    reporting.note_written_files(host)
    host.path(paths.IN_SERVICE).touch()
    remove_unused_assets(host, node.config["Assets"])


def prepare_machine(node: Node, hooks: Hooks) -> None:
    """Mounts come first, since any of the rest may be written into one; and files may add package sources."""
    host = node.host
    config = node.config
    etcd = config["ControlPlane"]["etcd"] if "ControlPlane" in config else []
    ensure_mounts(host, config["Mounts"], {node.resolve(spec["volume"]): spec["device"] for spec in etcd})
    keep_files(host, "files", {file["path"]: (b64decode(file["base64"]), file["mode"]) for file in config["Files"]})
    set_up_egress(host, node.egress)
    ensure_packages(host, config)
    set_up_kernel(host, config)
    install_assets(host, config["Assets"], node.egress)
    hooks.install()
    hooks.start("first")
    start_containerd(host, config)
    hooks.start("runtime")


def join_cluster(node: Node) -> None:
    host = node.host
    config = node.config
    if "ControlPlane" in config:
        start_control_plane(node)
    elif "KubeAPIServer" in config:
        start_api_server_alone(node)
    else:
        obtain_certificates(node)
        await_new_server(node)
    services = [packet_rules(host, config["Network"]), calling_out(host, kubelet(node))]
    if config["KubeProxy"]:
        services.append(kube_proxy(node))
    else:
        ensure_absent(host, KUBE_PROXY, command(KUBE_PROXY, {"cleanup": "true"}))
    ensure_running(host, services)
