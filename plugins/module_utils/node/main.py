"""The zipapp's entry point: nodeup by default, or the controller, the etcd agent or a report if an argument says so."""

# pylint: disable=ansible-bad-function  # A program, not a module.
from __future__ import annotations

import fcntl
import json
import logging
import os
import sys
import time

from ..common.contract import paths
from ..common.contract.report import parse_node_config
from ..common.errors import SlipwayError
from ..common.libraries import yaml
from .clouds import registry
from .nodeup import reporting
from .nodeup.addons import STEP, sync_addons
from .nodeup.boot import LocalMachine, Node, describe_machine, open_store
from .nodeup.config import load_boot, load_config
from .nodeup.converge import converge
from .nodeup.etcd import agent
from .nodeup.etcd.member import AwaitsRestoreError
from .nodeup.host import Host
from .nodeup.trial import Trial

log = logging.getLogger(__name__)

PUBLISH_PAUSES = (0, 1, 2)


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s", stream=sys.stdout)
    if sys.argv[1:] == ["controller"]:
        # Imported late: a zipapp is compiled at each start, and the other commands need none of this.
        from .controller.main import main as run_controller

        return run_controller(registry.open_store, registry.controller_cloud)
    host = Host()
    if sys.argv[1:] == [agent.STEP]:
        node = load_node(host)
        agent.Agent(node, open_store(node.boot, node.cloud)).run()
    if sys.argv[1:] == [reporting.PRINT_STEP]:
        print(reporting.make_report(host, installed_node(host)).text())
        return 0
    if sys.argv[1:] == [reporting.PUBLISH_STEP]:
        publish_report(host, aloud=True)
        return 0
    if sys.argv[1:] == [reporting.DISOWN_STEP]:
        return 0 if reporting.disown(host) else 1
    host.path(paths.STATE).mkdir(parents=True, exist_ok=True)
    with host.path(paths.LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return retry_addons(host) if sys.argv[1:] == [STEP] else run(host)


def run(host: Host) -> int:
    try:
        if converge_or_roll_back(host):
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


def converge_or_roll_back(host: Host) -> bool:
    """Return whether the last good config has been put back in place, and must now be run."""
    trial = Trial(host)
    if trial.obey_request():
        return True
    trial.begin()
    try:
        boot = load_boot(host)
        converge(host, trial, boot, registry.nodeup_cloud(host, boot))
    except AwaitsRestoreError:
        # The previous config names the lost volumes, so nodeup must not roll back to it.
        trial.passed()
        raise
    except (SlipwayError, OSError) as error:
        if trial.failed(str(error)):
            return True
        raise
    return False


def publish_report(host: Host, *, aloud: bool = False) -> bool:
    return reporting.publish(host, installed_node(host), aloud=aloud)


def installed_node(host: Host) -> Node | None:
    """Return the node as its files describe it, with nothing fetched or waited for; or None if they do not."""
    try:
        boot = load_boot(host)
        machine = LocalMachine(**json.loads(host.path(paths.MACHINE).read_bytes()))
        config = parse_node_config(host.path(paths.NODE_CONFIG).read_bytes())
        return Node(host, registry.nodeup_cloud(host, boot), machine, boot, config) if "CAs" in config else None
    except (OSError, LookupError, TypeError, ValueError, yaml.YAMLError):
        return None


def load_node(host: Host) -> Node:
    boot = load_boot(host)
    cloud = registry.nodeup_cloud(host, boot)
    machine = describe_machine(boot, cloud)
    return Node(host, cloud, machine, boot, load_config(host, boot, cloud, machine))


def retry_addons(host: Host) -> int:
    """Apply the add-ons again. The status file is left alone, since it describes nodeup's own last run."""
    try:
        outcome = sync_addons(load_node(host))
    except (SlipwayError, OSError) as error:
        log.info("%s", error)
        return 1
    for line in (*outcome.changes, *outcome.waiting, *outcome.failed):
        log.info("%s", line)
    return 1 if outcome.waiting else 0
