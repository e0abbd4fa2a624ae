"""What the state store holds for a cluster, and the changes to a cluster that it rules out."""

from __future__ import annotations

from typing import Any

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.keyset import Keyset, new_keyset_text, parse_keyset
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, record_text
from ...core.findings import Findings
from ...core.settings import PREFIX, Settings
from ...core.waiting import each
from ...model.compiler import MISPLACED
from ...model.node_config import keyset_names
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.context import ApplyContext
from ...provider.place import is_built
from ...provider.restore_mark import mark_is_stale, marked_records, unmarked_records
from ...state.control_plane_config import Config, planned_control_plane_config
from ...state.etcd_records import awaits_restore
from ...state.record import cluster_record, read_cluster_record, stopped_control_plane_groups
from ...state.revisions import current_revision, record_revision
from ...state.stored_configs import stored_configs
from ...state.unchangeable import config_refusals, record_refusals, volume_refusals
from ..variables.inference import removals
from ..variables.memory import inputs_of
from .by_terraform import CHANGES_SHOWN


class State:
    def __init__(self, store: Store, plan: Plan, settings: Settings, cloud: Cloud) -> None:
        cluster = plan.cluster
        self.store = store
        self._plan = plan
        self._cluster = cluster
        self._settings = settings
        self._cloud = cloud
        self._record = read_cluster_record(store, cluster.name)
        self._inputs = inputs_of(settings)
        self._revision = current_revision(store)
        self._is_recorded = False
        self._has_lost_data = False
        self._has_stale_mark = False
        # The groups of members that the manifest adds to a running control plane.
        self.new_members: set[str] = set()
        names = keyset_names(cluster)
        stored = dict(zip(names, each(store.get, map(layout.keyset, names)), strict=True))
        self._new = {name: new_keyset_text(name) for name, text in stored.items() if text is None}
        self.keysets: dict[str, Keyset] = {name: parse_keyset(name, stored[name] or self._new[name]) for name in names}

    def check(self, findings: Findings, *, has_volumes: bool, has_machines: bool) -> None:
        if self._settings.memory.failure:
            findings.error("store", "spec.configBase", self._settings.memory.failure)
        held_data = self.store.get(layout.etcd_cluster("main")) is not None
        if self._record is not None and (has_machines or held_data):
            self._check_changes(self._record, findings, has_volumes=has_volumes)
            self._check_members(self._record["etcd_members"], findings)
        if self._record is not None and has_machines:
            self._check_sizes(self._record, findings)
        if (has_volumes or has_machines) and not findings.errors:
            self._check_keys(findings, was_in_use=held_data or not has_machines)
        if held_data and not has_volumes:
            self._check_lost_volumes(findings, has_machines=has_machines)
        elif held_data:
            self._has_stale_mark = mark_is_stale(self._cloud)

    @property
    def awaits_restore(self) -> bool:
        return self._has_lost_data or (not self._has_stale_mark and awaits_restore(self.store))

    def _check_keys(self, findings: Findings, *, was_in_use: bool) -> None:
        """Refuse a store that is not the one which the cluster in the cloud was built from."""
        if self._new:
            cause = f"lacks {', '.join(self._new)}; new keys"
        elif not was_in_use and not is_built(self.store):
            cause = "holds only the keys of one that was destroyed, which"
        else:
            return
        message = f"The cluster exists, but {self.store.url} {cause} would lock its nodes out."
        advice = "Correct configBase, which slipway_set may have given, or restore the store."
        findings.error("lost-keys", "spec.configBase", f"{message} {advice}")

    def _check_lost_volumes(self, findings: Findings, *, has_machines: bool) -> None:
        url = self.store.url
        if not has_machines and not (self._record or {}).get("account"):
            place = self._cloud.traces.place
            message = (
                f"{url} holds a cluster that has run, and does not record where. {place.account} has none of its "
                f"machines and volumes in {place.region or 'this region'}. Check the credentials. If the cluster is "
                "gone, run destroy.yml, which keeps its keys and backups, and then this again."
            )
            findings.error(MISPLACED, f"{PREFIX}{place.cloud}", message)
            return
        self._has_lost_data = True
        message = (
            f"{url} records an etcd cluster, and none of its volumes exists. The members get new ones, and wait "
            f"for etcd_restore.yml. To start empty instead, delete {url}/{layout.ETCD_FOLDER}/."
        )
        findings.warning("lost-volumes", "spec.etcdClusters", message)

    def _check_members(self, was: dict[str, dict[str, str]], findings: Findings) -> None:
        now = cluster_record(self._cluster)["etcd_members"]
        field = "spec.etcdClusters"
        if was.keys() != now.keys() or not all(was[name].items() <= now[name].items() for name in was):
            message = "Slipway can add members to a running etcd, but cannot remove, rename or move one."
            findings.error("unchangeable", field, f"{message} Put it back to {was}.")
            return
        self.new_members = set(now["main"].values()) - set(was["main"].values())
        # With no record to go by, the new members would start a cluster of their own.
        if self.new_members and any(self.store.get(layout.etcd_cluster(name)) is None for name in now):
            message = f"etcd has not started yet. Run site.yml with the members {', '.join(was['main'])} until it has"
            findings.error("unchangeable", field, f"{message}, and add the others then.")

    def _check_changes(self, was: dict[str, Any], findings: Findings, *, has_volumes: bool) -> None:
        refused = list(record_refusals(was, cluster_record(self._cluster)))
        if has_volumes:
            refused += volume_refusals(was, self._cluster)
        if running := next(stored_configs(self.store, self._cluster.control_plane), None):
            planned = planned_control_plane_config(self._plan)
            refused += config_refusals(running, planned)
            self._check_unrecorded(running, planned, findings)
        for field, message in refused:
            findings.error("unchangeable", field, message)

    def _check_unrecorded(self, running: Config, planned: Config, findings: Findings) -> None:
        """Refuse to drop what a variable may have given, where no revision says whether one did."""
        memory = self._settings.memory
        doubts = dict(memory.doubts)
        if memory.set_is_unknown and (removed := removals(running, planned)):
            more = f" and {len(removed) - CHANGES_SHOWN} more" if len(removed) > CHANGES_SHOWN else ""
            doubts["slipway_set"] = f"this run would take away {', '.join(removed[:CHANGES_SHOWN])}{more}"
        for variable, sign in doubts.items():
            message = (
                f"The store does not record the variables that {self._cluster.name} was built with, and {sign}. "
                f"Give {variable} as before; or, if the change is meant, name {variable} in slipway_forget."
            )
            findings.error("unrecorded-variable", variable, message)

    def _check_sizes(self, was: dict[str, Any], findings: Findings) -> None:
        """Ask for slipway_confirm before members are stopped that etcd needs for its quorum."""
        name = self._cluster.name
        stopped = stopped_control_plane_groups(self._cluster)
        stopping = [group for group in stopped if group not in was.get("stopped_members", ())]
        if not stopping or 2 * len(stopped) < len(self._cluster.control_plane):
            return
        field = "spec.maxSize" if self._cluster.dialect.has_auto_scaling else "spec.minSize"
        message = (
            f"With no machine in {', '.join(stopped)}, the API is down until the size is raised. etcd's data stays."
        )
        if self._settings.confirm == name:
            findings.warning("no-control-plane", field, message)
        else:
            findings.error("no-control-plane", field, f"{message} To go ahead, set slipway_confirm to {name}.")

    def save(self, run: ApplyContext, *batches: list[tuple[str, str, bytes]]) -> None:
        """Write the revision and the keys, then each batch of files in turn. A file is its title, path and content."""
        self._save_revision(run)
        record = {**cluster_record(self._cluster), **vars(self._cloud.traces.place)}
        run.put_file(self.store, "cluster record", layout.CLUSTER, record_text(record))
        for name, text in self._new.items():
            path = layout.keyset(name)
            refused = run.creates("state", f"keyset {name}") and not self.store.put(path, text, replace=False)
            # A retried request is refused too, for meeting its own first try.
            if refused and self.store.get(path) != text:
                raise SlipwayError(f"Another run has just written to {self.store.url}. Run again once it is done.")
        # Before any volume is made, since a later run could not tell that those are blank.
        if self._has_lost_data or self._has_stale_mark:
            records = marked_records if self._has_lost_data else unmarked_records
            for path, text in records(self.store, self._cluster).items():
                run.put_file(self.store, f"etcd record {path.rpartition('/')[2]}", path, text)
        for files in batches:
            each(lambda file: run.put_file(self.store, *file), files)

    def _save_revision(self, run: ApplyContext) -> None:
        """A manifest that changes nothing is no reason to write. A variable is, or its old value would come back."""
        if self._is_recorded:
            return
        was = self._revision.inputs.variables if self._revision else self._inputs.variables
        now = self._inputs.variables
        changed = [PREFIX + name for name in sorted({*was, *now}) if was.get(name) != now.get(name)]
        run.updates(
            "state", "remembered variables", dict.fromkeys(changed, "(as before)"), dict.fromkeys(changed, "(new)")
        )
        if not run.preview:
            record_revision(self.store, self._inputs)
            self._is_recorded = True
