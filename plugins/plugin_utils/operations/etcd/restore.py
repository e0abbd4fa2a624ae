"""Taking a cluster back to a backup: one member restores it, and the others join that member."""

from functools import partial

from ....module_utils.common.contract.records import EtcdAnswer, EtcdRecord, RestoreSource
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import backups, layout
from ....module_utils.common.store.backups import Backup
from ....module_utils.common.store.base import Store, read_etcd_record, record_text, require
from ...access.live_cluster import LiveCluster
from ...core.settings import require_confirmation
from ...core.waiting import TimedOutError
from ...manifest.spec import Cluster
from ...state.etcd_records import recorded_creation
from ...state.lock.lock import Lock
from .agents import Agents
from .catalog import Catalog, etcd_volumes

# Left out of a backup that etcd-manager made: they would take the handshake's port and rewrite the DNS records.
KOPS_KEYS = (
    "/registry/daemonsets/kube-system/kops-controller",
    "/registry/controllerrevisions/kube-system/kops-controller-*",
    "/registry/pods/kube-system/kops-controller-*",
    "/registry/deployments/kube-system/dns-controller",
    "/registry/replicasets/kube-system/dns-controller-*",
    "/registry/pods/kube-system/dns-controller-*",
)


def restore_backup(live: LiveCluster, lock: Lock, *, check: bool = False) -> dict[str, str]:
    """Return the name of the backup that each etcd cluster has, once every running member serves it."""
    cluster = live.cluster
    catalog = Catalog(live.cloud.store, cluster, etcd_volumes(live))
    chosen = catalog.choose(live.settings.backup)
    names = {etcd: backup.name if backup else "" for etcd, backup in chosen.items()}
    if check:
        live.say(f"A run would take {cluster.name} back to {names['main']}.")
        return names
    consequence = f"This takes {cluster.name} back to the backup {names['main']}, and undoes every change since."
    require_confirmation(live.settings, cluster.name, consequence)
    agents = Agents(live)
    first = _first_of_all_members(agents)
    catalog.copy_to_store(chosen)
    # main comes last: its record is the one that tells whether the cluster still waits.
    in_order = sorted(chosen, key=lambda etcd: etcd == "main")
    sources = {etcd: _source(agents.store, cluster, etcd, chosen[etcd]) for etcd in in_order}
    carried = [source["path"] for source in sources.values() if source["path"] and agents.use_copies]
    for path in carried:
        agents.stores[first].put(path, require(agents.store, path))
    live.say(f"Restoring {names['main']} on {agents.machines[first]} ({first}), beside the running data")
    with agents.asking("restore", first, sources=sources) as request:
        prepared = agents.outcome("the restore", request, first)["records"]
        records = {etcd: prepared[etcd] for etcd in sources}
        created = recorded_creation(agents.store)
        main = chosen["main"]
        if created and main and not main.predates(created):
            records["main"]["created"] = created
        # A run that was suspended may have lost the lock to another.
        lock.take()
        advice = "If this run is cut off from here on, run it again with that slipway_backup."
        live.say(f"Switching to {names['main']}. {advice}")
        _commit(agents, first, records)
        agents.wait("the members to take up the restored data", request, partial(_lag, records))
    return names


def _commit(agents: Agents, first: str, records: dict[str, EtcdRecord]) -> None:
    """Pass the point of no return. Every member follows these records, and only a live run writes them."""
    for store in dict.fromkeys([agents.store, agents.stores[first], *agents.stores.values()]):
        for etcd, record in records.items():
            store.put(layout.etcd_cluster(etcd), record_text(record))


def _first_of_all_members(agents: Agents) -> str:
    """Require an answer from each member: one that did not hear of the restore would go on serving the old data."""
    advice = "Nothing was changed. Run site.yml; or stop those machines, to do without."
    if agents.unreached:
        raise SlipwayError("\n".join([*agents.unreached, advice]))
    try:
        with agents.asking("report") as request:
            return agents.wait("the members", request, lambda a: "" if a["has_volumes"] else a["nodeup"]["message"])
    except TimedOutError as error:
        raise SlipwayError(f"{error}\n{advice}") from None


def _source(store: Store, cluster: Cluster, etcd: str, backup: Backup | None) -> RestoreSource:
    return {
        "backup": backup.name if backup else "",
        "path": backup.path(cluster.components.etcd_backups[etcd].folder, backups.DATA) if backup else "",
        "without": KOPS_KEYS if backup and backup.by_etcd_manager else (),
        "last_revision": (read_etcd_record(store, etcd) or {}).get("revision", 0),
    }


def _lag(records: dict[str, EtcdRecord], answer: EtcdAnswer) -> str:
    """Say why a member does not serve the restored data yet; an empty string once it does."""
    if any(answer["restored"].get(etcd) != record["revision"] for etcd, record in records.items()):
        return "it has not taken up the restore yet"
    return "" if answer["nodeup"]["state"] == "done" and answer["has_quorum"] else answer["nodeup"]["message"]
