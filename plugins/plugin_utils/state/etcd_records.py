"""The store's record of each etcd cluster, which tells a member with a blank volume what to do."""

from __future__ import annotations

from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_record, record_text
from ..manifest.spec import Cluster


def holding_records(store: Store, cluster: Cluster) -> dict[str, bytes]:
    """Return, by path, the records with which blank members start nothing until a backup is restored."""
    paths = [layout.etcd_cluster(etcd.name) for etcd in cluster.etcd]
    return {
        path: record_text({"cluster_id": "", **(read_record(store, path) or {}), "awaits_restore": True})
        for path in paths
    }


def awaits_restore(store: Store) -> bool:
    return bool((read_record(store, layout.etcd_cluster("main")) or {}).get("awaits_restore"))


def recorded_creation(store: Store) -> int:
    """Return when the running cluster's etcd first started, or 0 if the store does not say."""
    return int((read_record(store, layout.etcd_cluster("main")) or {}).get("created", 0))
