"""Applies one Plan, or previews it, in the state store and the cloud."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ....module_utils.common.store import layout
from ...model.plan import Plan
from ...provider.context import ApplyContext, Restraint
from ...provider.reconciler import Reconciler
from ...state.migration_state import MigrationState
from ...state.nodes import Nodes
from .state import State


@dataclass
class Applier:
    reconciler: Reconciler
    state: State
    build_nodes: Callable[[Plan], Nodes]
    restraint: Restraint = field(default_factory=Restraint)
    _latest: tuple[Plan, Nodes] | None = None

    def nodes_of(self, plan: Plan) -> Nodes:
        if self._latest is None or self._latest[0] is not plan:
            self._latest = plan, self.build_nodes(plan)
        return self._latest[1]

    def make(self, plan: Plan, migration: MigrationState, *, preview: bool) -> ApplyContext:
        save = partial(self._save, plan, migration)
        nodes = self.nodes_of(plan)
        return self.reconciler.reconcile(plan, self.state, nodes, save, migration.retired, preview, self.restraint)

    def fill_store(self, plan: Plan, migration: MigrationState, *, preview: bool) -> ApplyContext:
        return self.reconciler.fill_store(plan, self.state, partial(self._save, plan, migration), preview)

    def _save(self, plan: Plan, migration: MigrationState, context: ApplyContext) -> None:
        record = ("ways in", layout.API_ENDPOINTS, migration.text())
        self.state.save(context, [record], *self.nodes_of(plan).store_files())
