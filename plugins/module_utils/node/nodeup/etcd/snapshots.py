"""Takes a member's backups, on a timer and on request, and removes the old ones."""

import gzip
import logging
import shutil
import time
from pathlib import Path

from ....common.contract import paths
from ....common.errors import SlipwayError
from ....common.store import backups
from ....common.store.backups import Backup
from ....common.store.base import Store
from ....common.store.folder import FolderStore
from .member import EtcdMember
from .room import in_mib, working_space
from .scratch import empty_folder

log = logging.getLogger(__name__)

RETRY_SECONDS = 60
# Where a node has only a copy of the store, its backups take up its own disks.
KEPT_ON_A_NODE = 3


class Snapshots:
    def __init__(self, member: EtcdMember, main: EtcdMember, store: Store) -> None:
        self._member = member
        self._main = main
        self._store = store
        self._folder = member.backups["folder"]
        self._has_copy = isinstance(store, FolderStore)
        # A copy of the store is on the root disk, and is lost with the instance. etcd's volume outlives it.
        self._timed_store = FolderStore(member.data.parent) if self._has_copy else store
        self._due = 0.0

    def take_if_due(self) -> None:
        member = self._member
        now = time.time()
        interval = member.backups["interval"]
        if now < self._due or not member.host.path(paths.IN_SERVICE).exists():
            return
        self._due = now + min(interval, RETRY_SECONDS)
        status = member.status()
        # With no store in common, each member keeps its own, so that any one volume is enough for a restore.
        if status is None or status.is_learner or not (status.is_leader or self._has_copy):
            return
        taken = [backup.time for backup in backups.list_backups(self._timed_store, self._folder) if backup.time <= now]
        if taken and now < taken[-1] + interval:
            self._due = taken[-1] + interval
        elif not member.is_behind(member.record() or {}):
            if self._has_copy and member.free_bytes < working_space(2 * status.size):
                raise SlipwayError(f"etcd needs the {in_mib(member.free_bytes)} that its volume has left")
            self._take(self._timed_store, backups.BY_TIMER)

    def take_on_request(self) -> str:
        """Return the backup's name. From a copy of the store, the operator fetches it."""
        return self._take(self._store, backups.ON_REQUEST)

    def _take(self, store: Store, origin: str) -> str:
        member = self._member
        backup = Backup(int(time.time()), origin)
        # This read goes through the leader, so the snapshot has every write that was acknowledged before it.
        member.client().read()
        with empty_folder(member.host.path(f"{paths.STATE}/snapshot")) as folder:
            member.etcdctl(member.address, "snapshot", "save", str(folder / "db"))
            data = _packed(folder / "db")
        backups.unpack(backup.name, data)
        backups.add_backup(store, self._folder, backup, data, member.client().status().version, member.size)
        log.info("Saved %s/%s/%s (%d bytes)", store.url, self._folder, backup.name, len(data))
        try:
            self._remove_old(store)
        except SlipwayError as error:
            log.info("Removing old backups of %s failed: %s", member.cluster, error)
        return backup.name

    def _remove_old(self, store: Store) -> None:
        policy = self._member.backups
        backups.prune(store, self._folder, time.time(), policy["hourly"], policy["daily"], self._created())
        if self._has_copy:
            for old in backups.list_backups(store, self._folder)[:-KEPT_ON_A_NODE]:
                backups.remove_backup(store, self._folder, old)

    def _created(self) -> int:
        """Return when this cluster was made. Where namespaces are encrypted, only the store's record tells."""
        namespace = self._main.client().get(backups.FIRST_NAMESPACE)
        return backups.creation_time(namespace) or int((self._main.record() or {}).get("created", 0))


def _packed(file: Path) -> bytes:
    target = file.with_suffix(".gz")
    with file.open("rb") as plain, gzip.open(target, "wb", compresslevel=3) as packed:
        shutil.copyfileobj(plain, packed)
    return target.read_bytes()
