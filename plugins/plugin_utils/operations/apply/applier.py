"""Passes over the state store and the cloud, each for one Plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ....module_utils.common.store import layout
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.plan import Plan
from ...provider.context import ApplyContext, Restraint
from ...provider.reconciler import Reconciler
from ...state.migration_state import MigrationState
from ...state.nodes import Nodes
from .state import State


@dataclass
class Applier:
    builder: Reconciler
    settings: Settings
    say: Say
    state: State
    build_nodes: Callable[[Plan], Nodes]
    restraint: Restraint = field(default_factory=Restraint)
    _latest: tuple[Plan, Nodes] | None = None

    def nodes_of(self, plan: Plan) -> Nodes:
        if self._latest is None or self._latest[0] is not plan:
            self._latest = plan, self.build_nodes(plan)
        return self._latest[1]

    def make(self, plan: Plan, journal: MigrationState, *, preview: bool) -> ApplyContext:
        save = partial(self._save, plan, journal)
        nodes = self.nodes_of(plan)
        return self.builder.reconcile(plan, self.state, nodes, save, journal.retired, preview, self.restraint)

    def fill_store(self, plan: Plan, journal: MigrationState, *, preview: bool) -> ApplyContext:
        return self.builder.fill_store(plan, self.state, partial(self._save, plan, journal), preview)

    def _save(self, plan: Plan, journal: MigrationState, run: ApplyContext) -> None:
        self.state.save(run, [("ways in", layout.API_ENDPOINTS, journal.text())], *self.nodes_of(plan).store_files())
