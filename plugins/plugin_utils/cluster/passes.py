"""Passes over the state store and the cloud, each for one Plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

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
        nodes = self.nodes_of(plan)

        def save(run: Pass) -> None:
            self.state.save(run, [("ways in", layout.WAYS, journal.text())], *nodes.store_files())

        return self.builder.make_pass(plan, self.state, nodes, save, journal.retired, preview)
