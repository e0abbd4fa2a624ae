"""An online run: fill the state store, and render the next safe Plan with what the cloud has told."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.base import Store
from ...access.admin import Admin
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say
from ...manifest.spec import Role
from ...model.plan import Plan
from ...provider.terraform.module import Imports
from ...state.lock.lock import Lock
from ...state.record import read_cluster_record
from ...state.upgrade import UpgradeScope, Versions
from ..apply.by_terraform import listed
from ..apply.migration import Migration
from ..apply.preflight import Preflight, run_preflight
from ..etcd.backup import take_backup
from ..validate.health import Scope, Validation
from .render import Generated, render
from .stages import Choice, Chooser

API_SERVERS = "api-servers"
KUBELETS = "kubelets"


@dataclass
class Generator:
    settings: Settings
    findings: Findings
    check: bool
    say: Say
    open_lock: Callable[[Store], Lock]

    def generate(self, plan: Plan) -> Generated:
        work, chooser, choice = self._choose(plan, UpgradeScope.API_SERVERS)
        record = read_cluster_record(work.cloud.store, plan.cluster.name) if work.builder.has_machines else None
        versions = Versions.of(work.plan.cluster.software)
        upgrade_starts = record is not None and Versions.recorded(record) != versions
        if len(work.stages) > 1 or versions.api_servers == versions.nodes:
            is_last = choice.stage is work.stages[-1] and versions.api_servers == versions.nodes
            name, summary = (choice.stage.name, choice.stage.summary) if len(work.stages) > 1 else ("", "")
            return replace(
                self._write(work, choice, upgrade_starts), stage=name, summary=summary, more_stages=not is_last
            )
        obstacle = "" if upgrade_starts else chooser.obstacle(choice.preview, (Role.CONTROL_PLANE, Role.API_SERVER))
        if upgrade_starts or obstacle:
            written = self._write(work, replace(choice, obstacle=obstacle), upgrade_starts)
            summary = f"move the API servers to {versions.api_servers}"
            return replace(written, stage=API_SERVERS, summary=summary, more_stages=True)
        self._validate(work)
        work, _, choice = self._choose(plan, UpgradeScope.EVERYTHING)
        summary = f"move the kubelets to {versions.api_servers}"
        return replace(self._write(work, choice, upgrade_starts=False), stage=KUBELETS, summary=summary)

    def _choose(self, plan: Plan, reach: UpgradeScope) -> tuple[Preflight, Chooser, Choice]:
        settings = replace(self.settings, cloud_by="terraform")
        work = run_preflight(plan, settings, self.findings, self.say, reach, self.open_lock, writes_terraform=True)
        self._refuse_unlisted_groups(work)
        migration = Migration(work.passes, work.stages, work.journal, self.findings)
        previews = migration.preview(whole=True)
        work.prove(previews)
        self._refuse_undrained_machines(work)
        if work.builder.has_machines and not work.builder.is_terraforms:
            self._require_settled(work, previews[0].changes)
        chooser = Chooser(work, migration, previews, check=self.check)
        return work, chooser, chooser.choose()

    def _refuse_unlisted_groups(self, work: Preflight) -> None:
        for finding in self.findings.warnings if work.builder.is_terraforms else ():
            if finding.code == "unlisted-group":
                raise SlipwayError(
                    f"{finding.field} has left the manifest, and Terraform would end its machines without draining "
                    "them. Run site.yml with slipway_remove_groups first, with no other change in the manifest."
                )

    def _refuse_undrained_machines(self, work: Preflight) -> None:
        if self.settings.cloud_only or not work.builder.has_machines:
            return
        machines = [machine for machine in work.cloud.machines(work.plan) if machine.group.role != Role.BASTION]
        if surplus := work.cloud.replacer(work.plan).surplus(machines):
            raise SlipwayError(
                f"A group has become smaller, and Terraform would end {len(surplus)} of its machines without draining "
                "them. Run site.yml first, with no other change in the manifest."
            )

    def _require_settled(self, work: Preflight, changes: list[Change]) -> None:
        """Terraform can import only what exists, and would never delete what it has not imported."""
        lacking = [change for change in changes if change.action != "update" and change.kind != "state"]
        if lacking or len(work.stages) > 1:
            raise SlipwayError(
                f"{work.plan.cluster.name} exists, and differs from the manifest: {listed(lacking) or 'its ways in'}. "
                "Hand it to Terraform with the manifest that it runs, and make changes afterwards."
            )

    def _validate(self, work: Preflight) -> None:
        if not (self.settings.cloud_only or self.check):
            admin = Admin(work.plan, self.settings, work.cloud)
            scope = Scope((), addons=False, sizes=False)
            Validation(admin, work.plan, self.settings.timeout, scope).wait(self.say)

    def _write(self, work: Preflight, choice: Choice, upgrade_starts: bool) -> Generated:
        plan = choice.stage.plan
        builder = work.builder
        # With no machines, a run that was cut off may still have left a network.
        imports = Imports.ALL if builder.has_machines else Imports.FOUND
        if builder.is_terraforms and not self.settings.terraform_import:
            imports = Imports.NONE
        changes = work.passes.fill_store(plan, choice.journal, preview=True).changes
        found = builder.found_for_terraform(plan, choice.preview.values)
        texts = render(plan, work.passes.nodes_of(plan), found, imports)
        if changes and not self.check:
            work.lock.take()
            if upgrade_starts:
                self._back_up(work)
            changes = work.passes.fill_store(plan, choice.journal, preview=False).changes
        return Generated(texts, changes, obstacle=choice.obstacle)

    def _back_up(self, work: Preflight) -> None:
        if self.settings.cloud_only:
            message = "slipway_cloud_only is set, so etcd is not backed up before the upgrade."
            self.findings.warning("no-backup", "spec.kubernetesVersion", message)
            return
        self._validate(work)
        self.say("An upgrade begins. First comes a snapshot of etcd.")
        take_backup(work.plan, self.settings, self.say)
