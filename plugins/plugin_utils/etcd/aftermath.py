"""Waiting for a cluster that has been restored."""

from __future__ import annotations

import time
from datetime import timedelta

from ...module_utils.errors import SlipwayError
from ..cluster.admin import Admin
from ..cluster.validation import Validation
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say, wait_for

NODE_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
# A kubelet that starts has its lease and its Node within moments of each other.
REGISTERS_WITHIN_SECONDS = 30


def wait_until_usable(plan: Plan, settings: Settings, say: Say) -> list[str]:
    """Return early with the machines that joined after the backup, if any: a kubelet registers only at its start."""
    admin = Admin(plan, settings)
    validation = Validation(admin, plan, settings.timeout)
    clients = admin.clients(timedelta(seconds=settings.timeout, minutes=10))
    since: dict[str, float] = {}

    def without_node() -> set[str]:
        for kube in clients:
            try:
                leases, nodes = ({o["metadata"]["name"] for o in kube.items(p)} for p in (NODE_LEASES, "/api/v1/nodes"))
            except SlipwayError:
                continue
            return (leases - nodes) & {machine.id for machine in admin.cloud.machines(plan)}
        return set()

    def outstanding() -> list[str]:
        now = time.monotonic()
        lacking = {name: since.get(name, now) for name in without_node()}
        since.clear()
        since.update(lacking)
        return [] if since and now - max(since.values()) > REGISTERS_WITHIN_SECONDS else validation.problems()

    wait_for("the restored cluster", outstanding, settings.timeout, say)
    return sorted(since)
