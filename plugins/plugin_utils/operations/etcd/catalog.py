"""A cluster's backups, in the state store and on the etcd volumes, and which one a restore takes."""

import re
from collections.abc import Sequence

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import backups
from ....module_utils.common.store.backups import Backup
from ....module_utils.common.store.base import Store, read_record, require
from ...access.live_cluster import LiveCluster
from ...core.versions import minor_version
from ...manifest.spec import Cluster
from ...state.etcd_records import recorded_creation
from .agents import Agents

SHOWN = 5


class Catalog:
    def __init__(self, store: Store, cluster: Cluster, volumes: Sequence[Store] = ()) -> None:
        self._store = store
        self._version = cluster.software.etcd
        self._folders = {etcd.name: cluster.components.etcd_backups[etcd.name].folder for etcd in cluster.etcd}
        self._volumes = volumes
        self._places: dict[str, dict[Backup, Store]] = {}

    def places(self, etcd: str) -> dict[Backup, Store]:
        """Return where each backup of an etcd cluster is, oldest first."""
        if etcd not in self._places:
            stores = (*self._volumes, self._store)
            by_backup = {
                backup: store for store in stores for backup in backups.list_backups(store, self._folders[etcd])
            }
            self._places[etcd] = {backup: by_backup[backup] for backup in sorted(by_backup)}
        return self._places[etcd]

    def choose(self, name: str) -> dict[str, Backup | None]:
        """Return main's backup by that name, or its newest; and for events, the nearest in time if there is any."""
        listed = list(self.places("main"))
        place = f"{self._store.url}/{self._folders['main']}"
        if not listed:
            raise SlipwayError(f"There is no backup in {place}. Copy one there, with its {backups.META}.")
        main = next((backup for backup in reversed(listed) if name in ("", backup.name)), None)
        if main is None:
            advice = f"Correct slipway_backup; the newest are {_last(listed)}."
            raise SlipwayError(f"{place} has no backup {name!r}. {advice}")
        created = self._check("main", main)
        if not name:
            _refuse_to_guess(place, listed, created)
            _refuse_to_guess(place, listed, recorded_creation(self._store))
        chosen: dict[str, Backup | None] = {"main": main}
        for etcd in self._folders.keys() - {"main"}:
            nearest = min(self.places(etcd), key=lambda backup: abs(backup.time - main.time), default=None)
            chosen[etcd] = nearest
            if nearest is not None:
                self._check(etcd, nearest)
        return chosen

    def copy_to_store(self, chosen: dict[str, Backup | None]) -> None:
        """Copy to the store the chosen backups that are on a volume, where they would soon be pruned."""
        for etcd, backup in chosen.items():
            if backup is not None and self.places(etcd)[backup] is not self._store:
                copy_backup(self.places(etcd)[backup], self._store, self._folders[etcd], backup)

    def _check(self, etcd: str, backup: Backup) -> int:
        """Require a whole backup that this etcd can read. Return when its cluster was made, or 0."""
        store = self.places(etcd)[backup]
        folder = self._folders[etcd]
        version = str((read_record(store, backup.path(folder, backups.META)) or {}).get("etcdVersion"))
        if re.fullmatch(r"3\.\d+\.\d+", version) and minor_version(version) > minor_version(self._version):
            raise SlipwayError(
                f"The backup {backup.name} is from etcd {version}, which this cluster's {self._version} cannot read. "
                f"Set spec.etcdClusters[].version to {version}, or name another in slipway_backup."
            )
        return backups.unpack(f"{folder}/{backup.name}", require(store, backup.path(folder, backups.DATA)))


def etcd_volumes(live: LiveCluster) -> list[Store]:
    """Return the reachable etcd volumes, if that is where the members keep their scheduled backups."""
    if live.cloud.control_plane_uses_store():
        return []
    try:
        agents = Agents(live)
    except SlipwayError as error:
        live.say(f"The backups on the members' volumes are left out: {error}")
        return []
    for reason in agents.unreached:
        live.say(f"The backups on one member's volumes are left out: {reason}")
    return agents.volumes


def copy_backup(source: Store, target: Store, folder: str, backup: Backup) -> int:
    """Copy a backup if it is whole. Return when its cluster was made, or 0."""
    data = require(source, backup.path(folder, backups.DATA))
    created = backups.unpack(backup.name, data)
    target.put(backup.path(folder, backups.DATA), data)
    target.put(backup.path(folder, backups.META), require(source, backup.path(folder, backups.META)))
    return created


def _refuse_to_guess(place: str, listed: list[Backup], created: int) -> None:
    earlier = [backup for backup in listed if backup.predates(created)]
    later = [backup for backup in listed if not backup.predates(created)]
    if earlier and later:
        raise SlipwayError(
            f"{place} holds the backups of more than one cluster, since the cluster was built anew. "
            "Name one in slipway_backup.\n"
            f"  The newest from before that: {_last(earlier)}\n"
            f"  The newest since: {_last(later)}"
        )


def _last(listed: list[Backup]) -> str:
    return ", ".join(backup.name for backup in listed[-SHOWN:])
