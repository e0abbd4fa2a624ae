"""Taking a running cluster through the stages of a change, each only once it is ready for it."""

from __future__ import annotations

import ssl
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ....module_utils.common.contract.protocol import HEALTH_PATH
from ....module_utils.common.contract.report import fingerprint
from ....module_utils.common.pki.keyset import KUBERNETES_CA
from ....module_utils.common.store import layout
from ....module_utils.common.web import Server, UnreachableError
from ...core import ports
from ...core.findings import Findings
from ...core.waiting import wait_for
from ...manifest.spec import Role
from ...model.checks import why_no_ssh
from ...model.flows import ADMIN_TO_API, internal_api_name
from ...model.stages import CLOSE, CONFIGS, NAMES, Stage
from ...provider.context import ApplyContext
from ...state.migration_state import MigrationState
from .applier import Applier

# Where site.yml takes over to run the roles: on the members after the first, and on the workers after the second.
THROUGH = ("open", "move", "close")
MACHINES_SHOWN = 10
PROBE_SECONDS = 5


@dataclass(frozen=True)
class Progress:
    """How far to go, and the fingerprint of the config with which a role has ended on each host."""

    through: str = "close"
    # None in a run's first call, which is the one that proves the flows.
    converged: Mapping[str, str] | None = None


ALL_THE_WAY = Progress()


class Migration:
    def __init__(self, passes: Applier, stages: list[Stage], journal: MigrationState, findings: Findings) -> None:
        self._passes = passes
        self._stages = stages
        self._findings = findings
        self._builder = passes.builder
        self._settings = passes.settings
        self._say = passes.say
        self._journal = journal
        self.stage = stages[0]
        # Whether a stage is left that only waits for site.yml to ask for it.
        self.unfinished = False

    def preview(self, *, whole: bool) -> list[ApplyContext]:
        """Compare the first stage, or each, with the cloud as it is now."""
        runs = []
        journal = self._journal
        for stage in self._stages if whole else self._stages[:1]:
            journal = entering(journal, stage)
            runs.append(self._passes.make(stage.plan, journal, preview=True))
        return runs

    def warn_of_stops(self) -> None:
        for stage in self._stages:
            cluster = stage.plan.cluster
            for group in (group for group in cluster.groups if group.role in stage.awaits):
                if reason := "slipway_cloud_only is set" if self._settings.cloud_only else why_no_ssh(cluster, group):
                    message = (
                        f"The stage {stage.name} changes the config of {group.name}, where no role can run: {reason}. "
                        "site.yml stops there, with the old paths open, until those machines have been replaced."
                    )
                    self._findings.warning("needs-replacement", group.name, message)

    def advance(self, progress: Progress, first_preview: ApplyContext) -> list[ApplyContext]:
        """Return the passes made. The last is that of the stage which the cluster is then in."""
        runs = [self._enter(self.stage) if first_preview.changes else first_preview]
        for stage in self._stages[1:]:
            if self._pauses_before(stage, progress.through):
                self.unfinished = True
                break
            if self._is_held(runs[-1], progress.converged or {}):
                break
            if self.stage is self._stages[0]:
                self._wait_for_paths(runs[0])
            self._outlast_caches()
            runs.append(self._enter(stage))
        return runs

    def wait_until_ready(self, first: ApplyContext) -> None:
        """For a caller that enters the next stage itself."""
        self._wait_for_paths(first)
        self._outlast_caches()

    def _wait_for_paths(self, first: ApplyContext) -> None:
        wait_for("the new paths", lambda: self._path_problems(first), self._settings.timeout, self._say)

    def _pauses_before(self, stage: Stage, through: str) -> bool:
        return through == "open" or (through == "move" and (stage.name == CLOSE or self.stage.name == CONFIGS))

    def _enter(self, stage: Stage) -> ApplyContext:
        if stage.summary and (stage.ways, stage.joining) != (self._journal.ways, self._journal.joining):
            self._say(f"Stage {stage.name}: {stage.summary}")
        self.stage = stage
        self._journal = entering(self._journal, stage)
        run = self._passes.make(stage.plan, self._journal, preview=False)
        if self._journal.names_cached:
            self._builder.wait_for_names()
        if self._journal.retired:
            self._record(replace(self._journal, retired=()))
        return run

    def _record(self, journal: MigrationState) -> None:
        self._passes.state.store.put(layout.API_ENDPOINTS, journal.text())
        self._journal = journal

    def _is_held(self, run: ApplyContext, converged: Mapping[str, str]) -> bool:
        if not self.stage.awaits:
            return False
        behind = self.machines_behind(run, self.stage.awaits, converged)
        if behind:
            more = f" and {len(behind) - MACHINES_SHOWN} more" if len(behind) > MACHINES_SHOWN else ""
            message = (
                f"The change has stopped after the stage {self.stage.name}, and the old paths stay open: "
                f"{', '.join(behind[:MACHINES_SHOWN])}{more} may still have the old config. Let site.yml reach "
                "them by SSH, or replace them, members one at a time. Then run site.yml again to finish."
            )
            self._findings.warning("unfinished-change", "spec.api", message)
        return bool(behind)

    def machines_behind(self, run: ApplyContext, roles: Collection[Role], converged: Mapping[str, str]) -> list[str]:
        """Name the machines that lack this pass's config. What one says that it runs counts before its user-data."""
        nodes = self._passes.nodes_of(run.plan).for_roles(run.values)
        current = {fingerprint(node["kube_env"]) for node in nodes.values()}
        machines = self._builder.booted_otherwise(run, roles)
        if Role.NODE in roles:
            machines |= {host: "inventory" for host in converged if not host.startswith("i-")}
        return sorted(f"{host} ({group})" for host, group in machines.items() if converged.get(host) not in current)

    def _path_problems(self, run: ApplyContext) -> list[str]:
        """An operator who reaches the API now must reach it at every stage. One who does not can tell nothing."""
        problems = self._builder.balancer_problems(run.plan, run.values)
        paths = {stage.ways.dialled[ADMIN_TO_API]: stage for stage in self._stages}
        del paths[self.stage.ways.dialled[ADMIN_TO_API]]
        if problems or not paths or self._settings.cloud_only or self._silence(run, self.stage):
            return problems
        return [problem for stage in paths.values() for problem in self._silence(run, stage)]

    def _silence(self, run: ApplyContext, stage: Stage) -> list[str]:
        """Only the API server has a certificate of the cluster's CA, so any answer shows that TLS is passed through."""
        flow = stage.plan.flows[ADMIN_TO_API]
        failures = []
        tls = ssl.create_default_context(cadata=self._passes.state.keysets[KUBERNETES_CA].bundle)
        name = internal_api_name(run.plan.cluster)
        proxy = self._settings.proxy or None
        for host in run.values.resolve(flow.targets):
            try:
                Server(ports.url(host, flow.port), tls, name, proxy, PROBE_SECONDS).request("GET", HEALTH_PATH)
                return []
            except UnreachableError as error:
                failures.append(str(error))
        return failures

    def _outlast_caches(self) -> None:
        if self._journal.names_cached:
            self._say(f"Waiting {self._settings.dns_wait} s for resolvers to forget the old records (slipway_dns_wait)")
            time.sleep(self._settings.dns_wait)
            self._record(replace(self._journal, names_cached=False))


def entering(journal: MigrationState, stage: Stage) -> MigrationState:
    retired = {*journal.retired, *journal.ways.fronts} - set(stage.ways.fronts)
    cached = stage.name == NAMES or (journal.names_cached and stage.name != CLOSE)
    return MigrationState(stage.ways, cached, tuple(sorted(retired)), stage.joining)
