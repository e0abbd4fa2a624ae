"""Taking a cluster over from kOps. This ends kOps' control plane; site.yml and etcd_restore.yml build Slipway's."""

import time

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.keyset import parse_keyset
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, record_text
from ...clouds.registry import open_cloud
from ...core.findings import Findings, reported
from ...core.settings import Settings, require_confirmation
from ...core.waiting import Say
from ...manifest.spec import Role
from ...model.api_endpoints import api_endpoints_of
from ...model.node_config import keyset_names
from ...model.plan import Plan
from ...provider.removal import carry_out, list_removals
from ...state import encryption
from ...state.etcd_records import holding_records
from ...state.lock.lock import OpenLock
from ...state.migration_state import MigrationState
from ...state.record import cluster_record, read_cluster_record
from ...state.revisions import record_revision
from ..apply.apply import apply_plan
from ..etcd.catalog import Catalog
from ..variables.memory import inputs_of
from . import kops_store

# kOps has made these. If site.yml would create one, the manifest describes another cluster.
MUST_EXIST = ("vpc", "subnet", "volume", "load_balancer")


def adopt_cluster(
    plan: Plan, settings: Settings, findings: Findings, *, check: bool, say: Say, open_lock: OpenLock
) -> list[Change]:
    cloud = open_cloud(plan.cluster, settings)
    name = plan.cluster.name
    takeover = cloud.takeover()
    store = cloud.store
    lock = open_lock(store)
    lock.refuse_if_busy()
    if store.get(layout.CLUSTER) is not None and read_cluster_record(store, name):
        say(f"{name} is Slipway's already.")
        return []
    # A run that was cut off may have moved it already.
    config = store.get(layout.KOPS_CLUSTER) or store.get(layout.KOPS_CLUSTER_COPY)
    if config is None:
        raise SlipwayError(
            f"{store.url} holds no cluster of kOps'. Set spec.configBase to kOps' state store and /{name}."
        )

    files = {**kops_store.renamed_keysets(store), **holding_records(store, plan.cluster)}
    backup_time = _check_store(store, files, plan, settings, findings)
    findings.stop_on_errors()
    record = {layout.CLUSTER: record_text(cluster_record(plan.cluster))}
    outcome = apply_plan(plan, settings, findings, check=True, say=say, assumed={**files, **record})
    plan = outcome.plan
    for change in outcome.changes:
        if change.action == "create" and change.kind in MUST_EXIST:
            message = f"kOps has no {change.kind} of this name, and it would be made anew."
            findings.error("not-adoptable", change.name, f"{message} Use the manifest of `kops get`.")
    for field, message in takeover.objections(plan):
        findings.error("not-adoptable", field, message)
    findings.stop_on_errors()

    workers = [machine.id for machine in cloud.machines(plan) if machine.group.role == Role.NODE]
    files[layout.ADOPTION] = record_text({"machines": workers})
    files[layout.API_ENDPOINTS] = MigrationState(api_endpoints_of(plan)).text()
    files[layout.KOPS_CLUSTER_COPY] = config
    stop = takeover.control_plane(plan)
    changes = [
        *(Change("create", "state", path) for path in (*files, *record)),
        *takeover.claim_rules(plan, check=True),
        *(removal.change for removal in list_removals(stop)),
        Change("delete", "state", layout.KOPS_CLUSTER),
    ]
    say("\n  ".join([f"Adopting {name} does this:", *map(str, changes)]))
    say("\n  ".join(["site.yml then does this:", *map(str, outcome.changes)]))
    loss = f"Whatever has changed in the cluster since its backup of {(time.time() - backup_time) / 60:.0f} minutes ago"
    consequence = f"The API is down from then until etcd_restore.yml has run. {loss} is lost."
    say(consequence)
    if not check:
        require_confirmation(settings, name, f"This ends kOps' control plane. {consequence}")
        with lock:
            for path, text in files.items():
                store.put(path, text, replace=not path.startswith("pki/"))
            record_revision(store, inputs_of(settings))
            takeover.claim_rules(plan, check=False)
            for step in stop:
                carry_out(step, settings.timeout, say)
            # Without this file kOps leaves the cluster alone, and with the next one site.yml takes it up.
            store.delete(layout.KOPS_CLUSTER)
            store.put(layout.CLUSTER, record[layout.CLUSTER])
    return changes


def _check_store(store: Store, files: dict[str, bytes], plan: Plan, settings: Settings, findings: Findings) -> int:
    """Report what in kOps' store rules the adoption out. Return the time of the backup that would be restored."""
    cluster = plan.cluster
    for field, message in kops_store.disagreements(kops_store.read_applied_spec(store, cluster.name), cluster):
        findings.error("not-adoptable", field, message)
    for name in keyset_names(cluster):
        with reported(findings, "lost-keys", "spec.configBase"):
            path = layout.keyset(name)
            if (text := files.get(path) or store.get(path)) is None:
                raise SlipwayError(f"{store.url} has no {path}. If kOps keeps its keys elsewhere, copy them there.")
            parse_keyset(name, text).authority()
    with reported(findings, "not-adoptable", encryption.FIELD):
        content = encryption.read_encryption_config(store, cluster, settings)
        if content and kops_store.needs_kms_plugin(content):
            raise SlipwayError("A KMS plugin is a pod, which starts only after the API server. Move to a local key.")
    with reported(findings, "not-adoptable", "spec.etcdClusters"):
        if backup := Catalog(store, cluster).choose(settings.backup)["main"]:
            return backup.time
    return 0
