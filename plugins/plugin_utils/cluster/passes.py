"""Passes over the state store and the cloud, each for one Plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...module_utils.aws.session import Aws
from ...module_utils.errors import SlipwayError
from ...module_utils.pki.keyset import SERVICE_ACCOUNT
from ...module_utils.store import layout
from ..aws.converge import converge
from ..aws.issuer import publish_keys
from ..aws.retirement import retire_balancer
from ..aws.run import Owned, Run
from ..aws.survey import Survey, survey_account
from ..manifest.findings import Findings
from ..model import references
from ..model.plan import Plan
from ..model.references import Values
from ..settings import Settings
from ..waiting import Say
from .journal import Journal
from .nodes import Nodes
from .state import State


@dataclass
class Passes:
    aws: Aws
    settings: Settings
    say: Say
    state: State
    build_nodes: Callable[[Plan], Nodes]
    owned: Owned
    survey: Survey
    _outdated: bool = False
    _latest: tuple[Plan, Nodes] | None = None

    def nodes_of(self, plan: Plan) -> Nodes:
        if self._latest is None or self._latest[0] is not plan:
            self._latest = plan, self.build_nodes(plan)
        return self._latest[1]

    def make(self, plan: Plan, journal: Journal, *, preview: bool) -> Run:
        if self._outdated:
            self._look_again()
        nodes = self.nodes_of(plan)
        run = Run(self.aws, plan, self.owned, Values(self.survey.values), preview, self.say, self.settings.timeout)
        self.state.save(run, [("ways in", layout.WAYS, journal.text())], *nodes.store_files())
        if self.survey.discovery_bucket:
            publish_keys(run, self.survey.discovery_bucket, self.state.keysets[SERVICE_ACCOUNT])
        converge(run, self.survey, partial(nodes.user_data, run.values))
        for kind in journal.retired:
            retire_balancer(run, kind)
        self._outdated = not preview and bool(run.changes)
        return run

    def _look_again(self) -> None:
        plan, account, findings = self.survey.plan, self.survey.values[references.ACCOUNT], Findings()
        self.owned = Owned(self.aws, plan.cluster.name)
        self.survey = survey_account(self.aws, account, plan, self.owned, self.settings, findings)
        if findings.errors:
            raise SlipwayError("\n  ".join(["The account has changed during the run:", *map(str, findings.errors)]))
