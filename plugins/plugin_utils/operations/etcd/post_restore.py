"""Waiting for a cluster that has been restored."""

import time
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ...access.admin import Admin
from ...access.drain import NODES, ask_any
from ...core.settings import Settings
from ...core.waiting import Say, wait_for
from ...manifest.spec import Role
from ...model.plan import Plan
from ...provider.machine import Machine
from ..validate.health import Validation

# A machine that has been waiting for the control plane joins within this time.
JOINS_WITHIN_SECONDS = 60
# By this age a machine has booted, whatever its console shows.
BOOT_SECONDS = 600


def wait_until_usable(plan: Plan, settings: Settings, say: Say) -> list[str]:
    """Wait for the cluster. Return early with machines that joined after the backup: a kubelet registers only once."""
    admin = Admin(plan, settings)
    validation = Validation(admin, plan, settings.timeout)
    clients = admin.clients(timedelta(seconds=settings.timeout, minutes=10))
    # Since when each booted machine has been seen without a Node.
    since: dict[str, float] = {}

    def has_booted(machine: Machine) -> bool:
        is_old = time.time() - machine.launched_at > BOOT_SECONDS
        return is_old or machine.id in since or "nodeup is done" in admin.cloud.console_output(machine)

    def without_node() -> list[str]:
        try:
            nodes = ask_any(clients, lambda kube: {node["metadata"]["name"] for node in kube.items(NODES)})
        except SlipwayError:
            return []
        running = [m for m in admin.cloud.machines(plan) if m.state == "running" and m.group.role != Role.BASTION]
        return [machine.id for machine in running if machine.id not in nodes and has_booted(machine)]

    def outstanding() -> list[str]:
        now = time.monotonic()
        lacking = {name: since.get(name, now) for name in without_node()}
        since.clear()
        since.update(lacking)
        return [] if since and now - max(since.values()) > JOINS_WITHIN_SECONDS else validation.problems()

    wait_for("the restored cluster", outstanding, settings.timeout, say)
    return sorted(since)
