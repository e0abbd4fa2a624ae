"""Passes over the state store and the cloud, each for one Plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ...module_utils.store import layout
from ..clouds import Builder
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say
from .journal import Journal
from .nodes import Nodes
from .run import Pass
from .state import State


@dataclass
class Passes:
    builder: Builder
    settings: Settings
    say: Say
    state: State
    build_nodes: Callable[[Plan], Nodes]
    _latest: tuple[Plan, Nodes] | None = None

    def nodes_of(self, plan: Plan) -> Nodes:
        if self._latest is None or self._latest[0] is not plan:
            self._latest = plan, self.build_nodes(plan)
        return self._latest[1]

    def make(self, plan: Plan, journal: Journal, *, preview: bool) -> Pass:
        save = partial(self._save, plan, journal)
        return self.builder.make_pass(plan, self.state, self.nodes_of(plan), save, journal.retired, preview)

    def fill_store(self, plan: Plan, journal: Journal, *, preview: bool) -> Pass:
        return self.builder.fill_store(plan, self.state, partial(self._save, plan, journal), preview)

    def _save(self, plan: Plan, journal: Journal, run: Pass) -> None:
        self.state.save(run, [("ways in", layout.WAYS, journal.text())], *self.nodes_of(plan).store_files())
