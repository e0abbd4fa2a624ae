"""Removing all that a cluster owns, in its cloud and its store."""

from dataclasses import dataclass
from functools import cache, partial

from ....module_utils.common.changes import Change
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import OperatorStore
from ...access.live_cluster import open_cluster
from ...core.settings import Settings, require_confirmation
from ...core.waiting import Say, each
from ...model.plan import Plan
from ...provider.removal import Removal, Step, carry_out, refuse_if_blocked, removals_by_step
from ...state import kops
from ...state.lock import lock as locking
from ...state.lock.lock import OpenLock
from ...state.record import read_cluster_record
from .claimed_volumes import ClaimedVolumes, KeptVolume

CONFIGS = "igconfig"
# Anything else below configBase is someone else's.
WORKING_FOLDERS = (CONFIGS, "slipway")
LASTING_FOLDERS = (layout.BACKUPS, "pki", "secrets")


@dataclass(frozen=True)
class Destruction:
    changes: list[Change]
    kept: list[KeptVolume]
    # A sentence for each thing that stays because it could not be read.
    unseen: list[str]


def destroy_cluster(plan: Plan, settings: Settings, *, check: bool, say: Say, open_lock: OpenLock) -> Destruction:
    name = plan.cluster.name
    live = open_cluster(plan, settings, say)
    store = live.cloud.store
    lock = open_lock(store)
    lock.refuse_if_busy()
    # Without the record, nothing says that the files are this cluster's.
    has_record = read_cluster_record(store, name) is not None
    steps = list(live.cloud.teardown(plan))
    if has_record:
        steps += _store_steps(store, everything=settings.delete_state)
    by_step = removals_by_step(steps)
    owned = [removal for found in by_step for removal in found]
    unseen = [line for step in steps for line in step.unseen()]
    volumes = ClaimedVolumes(live, owned)
    due = volumes.spare(owned)
    listed = [removal.change for removal in due]
    say(_describe(name, listed, volumes.kept, store.url if has_record and not settings.delete_state else ""))
    # A run that only lists has no other way to learn of a guarded removal's blockers.
    only_lists = check or settings.confirm != name
    asked = [removal for removal in due if only_lists or not removal.is_guarded]
    refuse_if_blocked(steps, asked, f"{name} cannot be destroyed yet; nothing was changed. Clear these away first:")
    if check or not (listed or (lock.left_behind and settings.confirm)):
        return Destruction(listed, volumes.kept, unseen)
    require_confirmation(settings, name, f"This deletes the {len(listed)} things listed, with the data on the volumes.")
    changes: list[Change] = []
    with lock:
        volumes.remember()
        for step, found in zip(steps, by_step, strict=True):
            lock.ensure_held()
            changes += carry_out(volumes.sparing(step), settings.timeout, say, volumes.spare(found))
        if settings.delete_state or not has_record:
            store.delete(locking.LATEST)
    # Some go with others, as a machine's disk does. This run's own record is not worth listing.
    done = {*map(str, listed), str(state_file(store, layout.DESTROY).change)}
    return Destruction([*listed, *(change for change in changes if str(change) not in done)], volumes.kept, unseen)


def _store_steps(store: OperatorStore, *, everything: bool) -> list[Step]:
    # Only a run that holds the lock writes node configs, so they are listed once.
    configs = cache(partial(store.list, CONFIGS))

    def files(folders: tuple[str, ...]) -> list[Removal]:
        listings = each(lambda folder: configs() if folder == CONFIGS else store.list(folder), folders)
        paths = (path for listed in listings for path in listed)
        return [state_file(store, p) for p in paths if p != layout.CLUSTER and not p.startswith(f"{locking.FOLDER}/")]

    def record() -> list[Removal]:
        return [state_file(store, layout.CLUSTER)] if store.get(layout.CLUSTER) is not None else []

    def kops_files() -> list[Removal]:
        return [state_file(store, path) for path in kops.working_files(store)]

    # kOps' files go first: only Slipway's say that the cluster was adopted.
    step = partial(Step, is_immediate=True)
    steps = [
        step("kOps' files", kops_files, trusts_first_look=True),
        step("the store's working files", partial(files, WORKING_FOLDERS)),
    ]
    if everything:
        steps += [step("the keys and backups", partial(files, LASTING_FOLDERS)), step("the cluster's record", record)]
    return steps


def state_file(store: OperatorStore, path: str) -> Removal:
    return Removal("state", path, partial(store.delete, path), remove_all=store.delete_all)


def _describe(cluster: str, changes: list[Change], volumes: list[KeptVolume], kept_in: str) -> str:
    lines = [f"Destroying {cluster} deletes:" if changes else f"Nothing is left of {cluster} to delete."]
    lines += [f"  {change.kind} {change.name}" for change in changes]
    if volumes:
        lines.append("These volumes stay, unless slipway_delete_volumes is true:")
        lines += [f"  {volume}" for volume in volumes]
    if kept_in:
        lines.append(f"Its keys and backups stay in {kept_in}, unless slipway_delete_state is true.")
    return "\n".join(lines)
