"""Giving an adopted cluster back to kOps, whose next update builds its own control plane on etcd-manager's data."""

from functools import partial

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import OperatorStore
from ...clouds.registry import open_cloud
from ...core.settings import Settings, require_confirmation
from ...core.waiting import Say
from ...model.plan import Plan
from ...provider.removal import Removal, Step, carry_out, list_removals, refuse_if_blocked
from ...state.adoption import retired_groups
from ...state.lock import lock as locking
from ...state.lock.lock import OpenLock
from ...state.record import read_cluster_record
from ..destroy.destroy import state_file
from .kops_store import read_applied_spec

# kOps has one node config for each group, as igconfig/ROLE/GROUP/FILE. Slipway's are a level deeper, by hash.
_KOPS_CONFIG_DEPTH = 3


def hand_back(plan: Plan, settings: Settings, *, check: bool, say: Say, open_lock: OpenLock) -> list[Change]:
    cloud = open_cloud(plan.cluster, settings)
    name = plan.cluster.name
    takeover = cloud.takeover()
    store = cloud.store
    lock = open_lock(store)
    lock.refuse_if_busy()
    config = store.get(layout.KOPS_CLUSTER_COPY)
    if config is None and store.get(layout.KOPS_CLUSTER) is not None:
        say(f"{name} is kOps' already.")
        # kOps refuses to delete a cluster whose store has a file that it does not know.
        if lock.left_behind and not check:
            with lock:
                store.delete(locking.LATEST)
        return []
    if config is None:
        raise SlipwayError(
            f"{store.url} holds no cluster that was adopted from kOps, so kOps has no data to start from."
        )
    _require_kops_volumes(store, name)
    # With no record, a control plane that still runs is kOps' own.
    is_ours = store.get(layout.CLUSTER) is not None and read_cluster_record(store, name) is not None
    steps = [
        *([takeover.control_plane(plan)] if is_ours else []),
        *takeover.additions(plan),
        Step("the cluster's record", partial(_record, store)),
        Step("Slipway's files", partial(_files, store)),
    ]
    removals = list_removals(steps)
    refuse_if_blocked(
        steps, removals, f"{name} cannot be handed back yet; nothing was changed. Clear these away first:"
    )
    changes = [
        *(removal.change for removal in removals),
        Change("create", "state", layout.KOPS_CLUSTER),
        Change("delete", "state", layout.KOPS_CLUSTER_COPY),
    ]
    say("\n  ".join([f"Handing {name} back to kOps does this:", *map(str, changes)]))
    if check:
        return changes
    loss = "This ends the control plane, and kOps starts from etcd's data as it was at the adoption. All since is lost."
    require_confirmation(settings, name, loss if is_ours else "This undoes an adoption that was cut off.")
    with lock:
        for step in steps:
            carry_out(step, settings.timeout, say)
        store.put(layout.KOPS_CLUSTER, config, replace=False)
        store.delete(locking.LATEST)
        store.delete(layout.KOPS_CLUSTER_COPY)
    return changes


def _require_kops_volumes(store: OperatorStore, name: str) -> None:
    if not (retired := retired_groups(store)):
        return
    clusters = read_applied_spec(store, name).get("etcdClusters") or ()
    of_kops = {member.get("instanceGroup") for etcd in clusters for member in etcd.get("etcdMembers", ())}
    if lost := sorted(of_kops.intersection(retired)):
        raise SlipwayError(
            f"{name} can no longer be handed back: {', '.join(lost)} has left the control plane, and with it the "
            "volumes that kOps would start etcd from. Nothing was changed."
        )


def _record(store: OperatorStore) -> list[Removal]:
    return [state_file(store, layout.CLUSTER)] if store.get(layout.CLUSTER) is not None else []


def _files(store: OperatorStore) -> list[Removal]:
    configs = [path for path in store.list("igconfig") if path.count("/") > _KOPS_CONFIG_DEPTH]
    own = [path for path in store.list("slipway") if not path.startswith(f"{locking.FOLDER}/")]
    return [
        state_file(store, path) for path in (*configs, *own) if path not in (layout.CLUSTER, layout.KOPS_CLUSTER_COPY)
    ]
