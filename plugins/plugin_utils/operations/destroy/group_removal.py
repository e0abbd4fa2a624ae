"""Draining and deleting the instance groups that have left the manifest, once they are named for it."""

import re
from collections.abc import Collection
from datetime import timedelta
from urllib.parse import quote

from ....module_utils.common import tags
from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, unless_missing
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import OperatorStore, read_group_record
from ...access.drain import ask_any, drain
from ...access.live_cluster import LiveCluster, open_cluster
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Cluster
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.removal import MACHINE, Removal, Step, carry_out, list_removals, refuse_if_blocked
from ...state.lock.lock import OpenLock
from ...state.record import read_cluster_record
from .destroy import state_file


def check_request(cluster: Cluster, names: Collection[str]) -> None:
    if listed := [group.name for group in cluster.groups if group.name in names]:
        raise SlipwayError(
            f"slipway_remove_groups names {', '.join(listed)}, which is still in the manifest. "
            "Take it out of one of them. Nothing was changed."
        )
    # The names go into filters, where a * would match every group.
    for name in names:
        if not re.sub(r"[-._]", "", name).isalnum():
            advice = "Give a list of whole names."
            raise SlipwayError(f"slipway_remove_groups has {name!r}, which is no group's name. {advice}")


def remove_groups(plan: Plan, settings: Settings, *, check: bool, say: Say, open_lock: OpenLock) -> list[Change]:
    check_request(plan.cluster, settings.remove_groups)
    live = open_cluster(plan, settings, say)
    cloud = live.cloud
    lock = open_lock(cloud.store)
    record = read_cluster_record(cloud.store, plan.cluster.name)
    etcd_groups = record["etcd_members"].get("main", {}).values() if record else ()
    if held := set(etcd_groups) & set(settings.remove_groups):
        raise SlipwayError(f"{min(held)} holds a member of etcd. Run site.yml without slipway_remove_groups.")
    steps = [step for group in settings.remove_groups for step in _steps(cloud, group)]
    due = list_removals(steps)
    refuse_if_blocked(steps, due, "The groups cannot be deleted; nothing was drained. Clear these away, and run again:")
    _refuse_to_skip_users_tasks(due, settings)
    if due and not check:
        with lock:
            if not settings.cloud_only:
                _delete_node_pools(live, settings.remove_groups)
                _drain(live, steps)
            for step in steps:
                lock.take()
                carry_out(step, settings.timeout, say)
    return [removal.change for removal in due]


def _refuse_to_skip_users_tasks(due: list[Removal], settings: Settings) -> None:
    """Here all machines are drained at once, which would lose the data that slipway_before_drain is to move."""
    machines = sorted(removal.name for removal in due if removal.kind == MACHINE)
    if machines and settings.before_drain and not settings.cloud_only:
        raise SlipwayError(
            f"slipway_remove_groups would drain {', '.join(machines)} without slipway_before_drain; nothing was "
            "drained. Put their group back in the manifest with minSize and maxSize 0, and run site.yml, which runs "
            "your tasks for each. Then remove the group. If they need no tasks, unset slipway_before_drain."
        )


def _steps(cloud: Cloud, group: str) -> list[Step]:
    return [*cloud.group_teardown(group), record_step(cloud.store, group)]


def record_step(store: OperatorStore, group: str) -> Step:
    """A group's record goes last: until its machines are gone, they need it to renew their certificates."""

    def record() -> list[Removal]:
        return [state_file(store, layout.group(group))] if read_group_record(store, group) else []

    return Step(f"the record of {group}", record)


def _delete_node_pools(live: LiveCluster, groups: Collection[str]) -> None:
    """Karpenter would launch a successor for each machine. Without the pool it drains them too."""
    if "karpenter" not in live.cluster.addons.chosen:
        return
    selector = quote(f"{tags.GROUP} in ({','.join(groups)})")

    def delete(kube: Kube) -> None:
        for kind in ("karpenter.sh/v1/nodepools", "karpenter.k8s.aws/v1/ec2nodeclasses"):
            with unless_missing():
                kube.send("DELETE", f"/apis/{kind}?labelSelector={selector}")

    ask_any(live.admin.clients(timedelta(minutes=10)), delete)


def _drain(live: LiveCluster, steps: list[Step]) -> None:
    """Drain until no machine is left undrained: an autoscaler may add one for the very pods that are being moved."""
    drained: set[str] = set()
    while nodes := {removal.name for removal in list_removals(steps) if removal.kind == MACHINE} - drained:
        clients = live.admin.clients(timedelta(seconds=live.timeout, minutes=10))
        drain(clients, sorted(nodes), live.timeout, live.say)
        drained |= nodes
