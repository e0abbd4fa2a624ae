"""Waiting for a cluster that has been restored."""

import time
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ...access.drain import ask_any, nodes_of
from ...access.live_cluster import LiveCluster
from ...manifest.spec import Role
from ...provider.machine import Machine
from ..validate.health import Validation

# A machine that has been waiting for the control plane joins within this time.
JOINS_WITHIN_SECONDS = 60
# By this age a machine has booted, whatever its console shows.
BOOT_SECONDS = 600


def wait_until_usable(live: LiveCluster) -> list[str]:
    """Wait for the cluster. Return early with machines that joined after the backup: a kubelet registers only once."""
    validation = Validation(live)
    clients = live.admin.clients(timedelta(seconds=live.timeout, minutes=10))
    # Since when each booted machine has been seen without a Node.
    since: dict[str, float] = {}

    def has_booted(machine: Machine) -> bool:
        is_old = time.time() - machine.launched_at > BOOT_SECONDS
        return is_old or machine.id in since or "nodeup is done" in live.cloud.console_output(machine)

    def without_node() -> list[str]:
        try:
            nodes = ask_any(clients, nodes_of)
        except SlipwayError:
            return []
        running = [m for m in live.machines() if m.state == "running" and m.group.role != Role.BASTION]
        return [machine.id for machine in running if machine.id not in nodes and has_booted(machine)]

    def outstanding() -> list[str]:
        now = time.monotonic()
        lacking = {name: since.get(name, now) for name in without_node()}
        since.clear()
        since.update(lacking)
        return [] if since and now - max(since.values()) > JOINS_WITHIN_SECONDS else validation.problems()

    live.wait("the restored cluster", outstanding)
    return sorted(since)
