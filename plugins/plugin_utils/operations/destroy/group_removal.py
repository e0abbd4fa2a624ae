"""Draining and deleting the instance groups that have left the manifest, once they are named for it."""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, read_record
from ...access.admin import Admin
from ...access.drain import drain
from ...clouds.registry import open_cloud
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.removal import MACHINE, Removal, Step, carry_out, list_removals, refuse_if_blocked
from ...state.lock.lock import Lock
from ...state.record import read_cluster_record
from .destroy import state_file


def check_request(plan: Plan, settings: Settings) -> None:
    if listed := [group.name for group in plan.cluster.groups if group.name in settings.remove_groups]:
        raise SlipwayError(
            f"slipway_remove_groups names {', '.join(listed)}, which is still in the manifest. "
            "Take it out of one of them. Nothing was changed."
        )
    # The names go into filters, where a * would match every group.
    if odd := [
        name for name in settings.remove_groups if not name.replace("-", "").replace(".", "").replace("_", "").isalnum()
    ]:
        raise SlipwayError(
            f"slipway_remove_groups has {odd[0]!r}, which is no group's name. Give a list of whole names."
        )


def remove_groups(
    plan: Plan, settings: Settings, *, check: bool, say: Say, open_lock: Callable[[Store], Lock]
) -> list[Change]:
    check_request(plan, settings)
    cloud = open_cloud(plan.cluster, settings)
    lock = open_lock(cloud.store)
    record = read_cluster_record(cloud.store, plan.cluster.name) or {}
    if members := sorted({*record.get("etcd_members", {}).get("main", {}).values()} & {*settings.remove_groups}):
        raise SlipwayError(
            f"{members[0]} holds a member of etcd, which cannot be removed. Put it back in the manifest."
        )
    steps = [step for group in settings.remove_groups for step in _steps(cloud, group)]
    found = list_removals(steps)
    refuse_if_blocked(
        steps, found, "The groups cannot be deleted; nothing was drained. Clear these away, and run again:"
    )
    if found and not check:
        with lock:
            if not settings.cloud_only:
                _drain(cloud, plan, settings, steps, say)
            for step in steps:
                lock.take()
                carry_out(step, settings.timeout, say)
    return [removal.change for removal in found]


def _steps(cloud: Cloud, group: str) -> list[Step]:
    def record() -> list[Removal]:
        return [state_file(cloud.store, layout.group(group))] if read_record(cloud.store, layout.group(group)) else []

    # The record goes last: until its machines are gone, they need it to renew their certificates.
    return [*cloud.group_teardown(group), Step(f"the record of {group}", record)]


def _drain(cloud: Cloud, plan: Plan, settings: Settings, steps: list[Step], say: Say) -> None:
    """An autoscaler may add a machine for the very pods that are being moved, so it looks again."""
    drained: set[str] = set()
    while nodes := {one.name for one in list_removals(steps) if one.kind == MACHINE} - drained:
        clients = Admin(plan, settings, cloud).clients(timedelta(seconds=settings.timeout, minutes=10))
        drain(clients, sorted(nodes), settings.timeout, say)
        drained |= nodes
