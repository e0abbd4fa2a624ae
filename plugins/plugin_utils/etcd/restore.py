"""Taking a cluster back to a backup: one member restores it, and the others join that member."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from ...module_utils.errors import SlipwayError
from ...module_utils.store import backups, layout
from ...module_utils.store.backups import Backup
from ...module_utils.store.base import Store, read_record, record_text, require
from ..clouds import open_cloud
from ..manifest.software_spec import minor_version
from ..manifest.spec import Cluster
from ..model.plan import Plan
from ..settings import Settings, require_confirmation
from ..waiting import Say, TimedOutError
from .agents import Agents, Answer

SHOWN = 5
# Left out of a backup that etcd-manager made: they would take the handshake's port and rewrite the DNS records.
KOPS_KEYS = (
    "/registry/daemonsets/kube-system/kops-controller",
    "/registry/controllerrevisions/kube-system/kops-controller-*",
    "/registry/pods/kube-system/kops-controller-*",
    "/registry/deployments/kube-system/dns-controller",
    "/registry/replicasets/kube-system/dns-controller-*",
    "/registry/pods/kube-system/dns-controller-*",
)


def choose_backups(store: Store, cluster: Cluster, name: str) -> dict[str, Backup | None]:
    """Return main's backup by that name, or its newest; and for events, the nearest in time if there is any."""
    folders = {etcd.name: cluster.components.etcd_backups[etcd.name].folder for etcd in cluster.etcd}
    listed = {etcd: backups.list_backups(store, folder) for etcd, folder in folders.items()}
    place = f"{store.url}/{folders['main']}"
    if not listed["main"]:
        raise SlipwayError(f"There is no backup in {place}. Copy one there, with its {backups.META}.")
    main = next((backup for backup in reversed(listed["main"]) if name in ("", backup.name)), None)
    if main is None:
        newest = ", ".join(backup.name for backup in listed["main"][-SHOWN:])
        raise SlipwayError(f"{place} has no backup {name!r}. Correct slipway_backup; the newest are {newest}.")
    nearest = {etcd: min(found, key=lambda b: abs(b.time - main.time), default=None) for etcd, found in listed.items()}
    chosen = {**nearest, "main": main}
    for etcd, backup in chosen.items():
        if backup is not None:
            _check(store, folders[etcd], backup, cluster.software.etcd)
    return chosen


def _check(store: Store, folder: str, backup: Backup, own_version: str) -> None:
    version = str((read_record(store, backup.path(folder, backups.META)) or {}).get("etcdVersion"))
    if re.fullmatch(r"3\.\d+\.\d+", version) and minor_version(version) > minor_version(own_version):
        raise SlipwayError(
            f"The backup {backup.name} is from etcd {version}, which this cluster's {own_version} cannot read. "
            f"Set spec.etcdClusters[].version to {version}, or name another in slipway_backup."
        )
    backups.unpack(f"{folder}/{backup.name}", require(store, backup.path(folder, backups.DATA)))


def restore_backup(plan: Plan, settings: Settings, say: Say, *, check: bool = False) -> dict[str, str]:
    """Return the name of the backup that each etcd cluster has, once every running member serves it."""
    cluster, cloud = plan.cluster, open_cloud(plan.cluster, settings)
    chosen = choose_backups(cloud.store, cluster, settings.backup)
    names = {etcd: backup.name if backup else "" for etcd, backup in chosen.items()}
    if check:
        say(f"A run would take {cluster.name} back to {names['main']}.")
        return names
    consequence = f"This takes {cluster.name} back to the backup {names['main']}, and undoes every change since."
    require_confirmation(settings, cluster.name, consequence)
    agents = Agents(cloud, plan, settings, say)
    first = _first_of_all_members(agents)
    # main comes last: its record is the one that tells whether the cluster still waits.
    sources = {etcd: _source(agents.store, cluster, etcd, chosen[etcd]) for etcd in sorted(chosen, key="main".__eq__)}
    carried = [source["path"] for source in sources.values() if source["path"] and agents.use_copies]
    for path in carried:
        agents.stores[first].put(path, require(agents.store, path))
    say(f"Restoring {names['main']} on {agents.machines[first]} ({first})")
    with agents.asking("restore", first, sources=sources) as request:
        records = agents.outcome("the restore", request, first)["records"]
        for store in dict.fromkeys([agents.store, *agents.stores.values()]) if agents.use_copies else ():
            for etcd in sources:
                store.put(layout.etcd_cluster(etcd), record_text(records[etcd]))
        agents.wait("the members to take up the restored data", request, partial(_lag, records))
    return names


def _first_of_all_members(agents: Agents) -> str:
    """A member that did not hear of the restore would go on serving the old data."""
    try:
        with agents.asking("report") as request:
            return agents.wait("the members", request, lambda a: "" if a["has_volumes"] else a["nodeup"]["message"])
    except TimedOutError as error:
        raise SlipwayError(
            f"{error}\nNothing was changed. Run site.yml; or stop those machines, to do without."
        ) from None


def _source(store: Store, cluster: Cluster, etcd: str, backup: Backup | None) -> dict[str, Any]:
    return {
        "backup": backup.name if backup else "",
        "path": backup.path(cluster.components.etcd_backups[etcd].folder, backups.DATA) if backup else "",
        "without": KOPS_KEYS if backup and backup.by_etcd_manager else (),
        "last_revision": (read_record(store, layout.etcd_cluster(etcd)) or {}).get("revision", 0),
    }


def _lag(records: dict[str, Any], answer: Answer) -> str:
    if any(answer["restored"].get(etcd) != record["revision"] for etcd, record in records.items()):
        return "it has not taken up the restore yet"
    return "" if answer["nodeup"]["state"] == "done" and answer["has_quorum"] else str(answer["nodeup"]["message"])
