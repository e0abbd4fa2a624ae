"""What the state store holds for a cluster, and the changes to a cluster that it rules out."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import SlipwayError
from ...module_utils.pki.keyset import Keyset, new_keyset_text, parse_keyset
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record, record_text
from ..etcd.records import awaits_restore, holding_records
from ..manifest.findings import Findings
from ..manifest.spec import Cluster
from ..model.node_config import keyset_names
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import each
from .run import Pass
from .upgrade import Versions, refusals


def cluster_record(cluster: Cluster) -> dict[str, Any]:
    return {
        "format_version": layout.FORMAT_VERSION,
        "cluster": cluster.name,
        "kubernetes_version": cluster.software.kubernetes,
        **({"api_server_version": cluster.software.api_server} if cluster.software.api_server else {}),
        "etcd_version": cluster.software.etcd,
        "etcd_members": {etcd.name: {m.name: m.group for m in etcd.members} for etcd in cluster.etcd},
        "pod_cidr": cluster.network.pod_cidr,
        "service_cidr": cluster.network.service_cidr,
        "network_plugin": cluster.network.plugin,
        "pods_in_vpc": cluster.network.pods_in_vpc,
    }


def read_cluster_record(store: Store, name: str) -> dict[str, Any] | None:
    """Return None for a store that is still empty; refuse one that this release must not use."""
    record = read_record(store, layout.CLUSTER)
    if record is None:
        if any(store.get(path) is not None for path in (layout.KOPS_CLUSTER, layout.KOPS_CLUSTER_COPY)):
            raise SlipwayError(
                f"{store.url} holds a cluster that kOps manages. To take it over, run adopt.yml. "
                "For a new cluster, use another name and configBase."
            )
    elif not isinstance(record.get("format_version"), int) or record["format_version"] > layout.FORMAT_VERSION:
        raise SlipwayError(
            f"{store.url} has format {record.get('format_version')}, and this release reads up to "
            f"{layout.FORMAT_VERSION}. Upgrade slipway.cluster."
        )
    elif record.get("cluster") != name:
        raise SlipwayError(
            f"{store.url} belongs to the cluster {record.get('cluster')}. Give {name} its own configBase."
        )
    return record


class State:
    def __init__(self, store: Store, plan: Plan, settings: Settings, account: str) -> None:
        cluster = plan.cluster
        self.store, self._cluster = store, cluster
        self._record = read_cluster_record(store, cluster.name)
        self._has_lost_data = False
        # The groups of members that the manifest adds to a running control plane.
        self.new_members: set[str] = set()
        names = keyset_names(cluster)
        stored = dict(zip(names, each(store.get, map(layout.keyset, names)), strict=True))
        self._new = {name: new_keyset_text(name) for name, text in stored.items() if text is None}
        self.keysets: dict[str, Keyset] = {name: parse_keyset(name, stored[name] or self._new[name]) for name in names}

    def check(self, findings: Findings, *, has_volumes: bool, has_machines: bool) -> None:
        url = self.store.url
        held_data = self.store.get(layout.etcd_cluster("main")) is not None
        if self._record is not None and (has_machines or held_data):
            self._check_changes(self._record, findings)
            self._check_members(self._record["etcd_members"], findings)
        if self._new and (has_volumes or has_machines) and not findings.errors:
            message = f"The cluster exists, but {url} lacks {', '.join(self._new)}; new keys would lock its nodes out."
            findings.error("lost-keys", "spec.configBase", f"{message} Correct configBase, or restore the store.")
        if held_data and not has_volumes:
            self._has_lost_data = True
            message = (
                f"{url} records an etcd cluster, and none of its volumes exists. The members get new ones, and wait "
                f"for etcd_restore.yml. To start empty instead, delete {url}/{layout.ETCD_FOLDER}/."
            )
            findings.warning("lost-volumes", "spec.etcdClusters", message)

    @property
    def awaits_restore(self) -> bool:
        return self._has_lost_data or awaits_restore(self.store)

    def _check_members(self, was: dict[str, dict[str, str]], findings: Findings) -> None:
        now, field = cluster_record(self._cluster)["etcd_members"], "spec.etcdClusters"
        if was.keys() != now.keys() or not all(was[name].items() <= now[name].items() for name in was):
            message = "Slipway can add members to a running etcd, but cannot remove, rename or move one."
            findings.error("unchangeable", field, f"{message} Put it back to {was}.")
            return
        self.new_members = set(now["main"].values()) - set(was["main"].values())
        # With no record to go by, the new members would start a cluster of their own.
        if self.new_members and any(self.store.get(layout.etcd_cluster(name)) is None for name in now):
            message = f"etcd has not started yet. Run site.yml with the members {', '.join(was['main'])} until it has"
            findings.error("unchangeable", field, f"{message}, and add the others then.")

    def _check_changes(self, was: dict[str, Any], findings: Findings) -> None:
        now = cluster_record(self._cluster)
        for field, message in refusals(Versions.recorded(was), Versions.recorded(now)):
            findings.error("unchangeable", field, message)
        for key, field, what in (
            ("pod_cidr", "spec.podCIDR", "move a running cluster's pods to another range"),
            ("service_cidr", "spec.serviceClusterIPRange", "move a running cluster's Services to another range"),
        ):
            if was[key] != now[key]:
                findings.error("unchangeable", field, f"Slipway cannot {what}. Put it back to {was[key]}.")
        # With cni, the plugin is the user's business: an add-on may take it over, and kubenet may give way to it.
        plugin = was.get("network_plugin", "cni")
        is_same = all(was.get(key) == now[key] for key in ("network_plugin", "pods_in_vpc"))
        if not is_same and plugin != "cni" and (plugin, now["network_plugin"]) != ("kubenet", "cni"):
            message = (
                f"Running pods would lose their network. Put it back to {plugin}, with the same kind of addresses."
            )
            findings.error("unchangeable", "spec.networking", message)

    def save(self, run: Pass, *batches: list[tuple[str, str, bytes]]) -> None:
        """Write the keys, then each batch of files in turn. A file is its title, path and content."""
        self.put(run, "cluster record", layout.CLUSTER, record_text(cluster_record(self._cluster)))
        for name, text in self._new.items():
            path = layout.keyset(name)
            refused = run.creates("state", f"keyset {name}") and not self.store.put(path, text, replace=False)
            # A retried request is refused too, for meeting its own first try.
            if refused and self.store.get(path) != text:
                raise SlipwayError(f"Another run has just written to {self.store.url}. Run again once it is done.")
        # Before any volume is made, since a later run could not tell that those are blank.
        for path, text in holding_records(self.store, self._cluster).items() if self._has_lost_data else ():
            self.put(run, f"etcd record {path.rpartition('/')[2]}", path, text)
        for files in batches:
            each(lambda file: self.put(run, *file), files)

    def put(self, run: Pass, title: str, path: str, content: bytes) -> None:
        stored = self.store.get(path)
        if stored is None:
            write = run.creates("state", title)
        else:
            write = run.updates(
                "state", title, {"content": "(as before)"}, {"content": "(new)" if stored != content else None}
            )
        if write:
            self.store.put(path, content)
