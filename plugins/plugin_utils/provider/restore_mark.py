"""The mark on etcd's records with which blank members wait for a restore, and how to tell one that is stale."""

from __future__ import annotations

import json

from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_record, record_text
from ..manifest.spec import Cluster
from ..state.etcd_records import awaits_restore, holding_records
from .cloud import Cloud

MARK = "awaits_restore"
# Beside a mark that was set with the volumes missing from the cluster's recorded place. Such a mark is never stale.
VOLUMES_LOST = "volumes_lost"


def restore_is_awaited(cloud: Cloud) -> bool:
    return awaits_restore(cloud.store) and not mark_is_stale(cloud)


def mark_is_stale(cloud: Cloud) -> bool:
    """Return whether the records are marked although the volumes that hold the data are there.

    A true mark is written while no volume exists, so a volume that is older than the mark is an original one.
    An adoption's mark has no cluster id, and does wait on old volumes.
    """
    path = layout.etcd_cluster("main")
    record = read_record(cloud.store, path) or {}
    if not (record.get(MARK) and record.get("cluster_id")) or record.get(VOLUMES_LOST):
        return False
    return cloud.traces.volumes_predate(path)


def marked_records(store: Store, cluster: Cluster) -> dict[str, bytes]:
    """Return etcd's records by path, marked for a cluster that has lost its volumes."""
    held = holding_records(store, cluster)
    return {path: record_text({**json.loads(text), VOLUMES_LOST: True}) for path, text in held.items()}


def unmarked_records(store: Store, cluster: Cluster) -> dict[str, bytes]:
    """Return etcd's records by path, with no mark. That of main is last, as it is the one that is looked at."""
    records = {}
    for etcd in sorted(cluster.etcd, key=lambda etcd: etcd.name == "main"):
        path = layout.etcd_cluster(etcd.name)
        record = read_record(store, path) or {}
        if record.get("cluster_id") and record.pop(MARK, False):
            records[path] = record_text(record)
    return records
