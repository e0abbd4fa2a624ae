"""The machines of the groups that a relay is rolling: which there are, and at which stage each one is."""

import time
from collections.abc import Collection
from dataclasses import asdict

from ...access.drain import nodes_of
from ...manifest.spec import Role
from ...provider.machine import Machine
from ...provider.replacer import Census
from ...state.roll_record import RollRecord
from .flights import NEW, OUT, Flight, Stage
from .notes import Notes
from .pace import Lane
from .relay_state import RelayState, first_state
from .service import Service
from .steps import Step
from .successors import successors_among


class Roster:
    def __init__(self, service: Service, step: Step, notes: Notes, everyone: list[Machine]) -> None:
        live = service.live
        self.live = live
        self.service = service
        self.step = step
        self.notes = notes
        self._at_start = everyone
        self.record = RollRecord.read(live.cloud.store)
        self.state = RelayState(**notes.relay) if notes.relay else self._first_state(everyone)
        self.groups = {group.name: group for group in live.cluster.groups}
        is_of_workers = self.groups[step.group].role == Role.NODE
        self.at_once = min(live.settings.parallel_groups, len(step.groups)) if is_of_workers else 1
        # As the cloud has last listed them.
        self.machines: dict[str, Machine] = {}
        self.sizes: dict[str, int] = {}
        self.leaving: Collection[str] = ()
        self._entered = time.monotonic()
        self.changed_at = self.now

    def _first_state(self, machines: list[Machine]) -> RelayState:
        nodes: set[str] = set()
        self.service.wait("the Nodes", lambda kube: nodes.update(nodes_of(kube)))
        detached = self.service.replacer.detached(machines)
        return first_state(self.step, self.notes, machines, nodes, detached, self.record.under_way)

    def save(self, *, is_over: bool) -> None:
        self.record.save(self.live.cloud.store)
        self.notes.relay = None if is_over else {**asdict(self.state), "clock": self.now}

    @property
    def now(self) -> float:
        return self.state.clock + time.monotonic() - self._entered

    def set_clock_back(self, to: float) -> None:
        self._entered += self.now - to

    @property
    def rolling(self) -> list[str]:
        return list(self.state.waiting)[: self.at_once]

    @property
    def serving(self) -> set[str]:
        """Return the cluster's machines that are counted on."""
        return set(self.state.known).difference(self.state.at(*OUT), self.leaving)

    def lanes(self) -> dict[str, Lane]:
        can_surge = self.service.replacer.has_scaling_groups
        staying = self._staying()
        return {
            group: self.state.lane(self.groups[group], size, staying, self.notes, can_surge=can_surge)
            for group, size in self.sizes.items()
        }

    def unlaunched(self) -> dict[str, int]:
        """Return how many machines the cloud has yet to start, for each group that lacks any."""
        staying = self._staying()
        counts = {group: self.state.unlaunched(group, size, staying) for group, size in self.sizes.items()}
        return {group: count for group, count in counts.items() if count}

    def _staying(self) -> dict[str, Machine]:
        return {name: machine for name, machine in self.machines.items() if name not in self.leaving}

    def count(self, *, in_full: bool = True) -> None:
        """List the groups that are rolling, and note the machines that have come and gone."""
        rolling = self.rolling
        unlisted = [machine for machine in self._at_start if machine.group.name not in self.sizes]
        known = [] if in_full else [*self.machines.values(), *unlisted]
        earlier = [machine for machine in known if machine.group.name in rolling]
        census = self.service.replacer.census(rolling, earlier) if rolling else Census({}, [])
        self.sizes = {group: census.sizes[group] for group in rolling}
        self.leaving = census.leaving
        self.machines = {machine.id: machine for machine in census.machines}
        self._note_departures()
        self._note_arrivals()

    def _note_departures(self) -> None:
        state = self.state
        ended = [name for name in state.at(*OUT) if name not in self.machines]
        self.service.delete_nodes(ended)
        for name in set(ended).difference(state.at(Stage.ENDING)):
            self._vacate(name)
        self.forget(ended)
        state.known = [name for name in state.known if name not in ended]
        staying = self._staying()
        for name in state.at(*NEW):
            if name in staying:
                continue
            if name in self.notes.successors:
                state.lost[name] = state.flights[name]
                state.owe(state.flights[name]["group"])
            del state.flights[name]
        for group in self.sizes:
            kept = (name for name in state.waiting[group] if name not in self.notes.left)
            state.waiting[group] = [name for name in kept if name in self.machines]

    def _note_arrivals(self) -> None:
        """Every new machine is awaited, also one that something else has started."""
        state = self.state
        staying = self._staying()
        # The cloud may list a machine again that it has shown as gone. A successor is then awaited as before.
        for name in state.lost.keys() & staying.keys():
            state.flights[name] = state.lost.pop(name)
            group = state.flights[name]["group"]
            state.owed[group] = max(state.owed.get(group, 0) - 1, 0)
        seen = {*state.known, *state.flights, *self.step.machines, *self.notes.left}
        new = [machine for name, machine in staying.items() if name not in seen]
        for group in self.sizes.keys() - state.given_up:
            own = [machine for machine in new if machine.group.name == group]
            successors = successors_among(own, state.owed.get(group, 0))
            state.owed[group] = state.owed.get(group, 0) - len(successors)
            self.notes.successors += successors
            for machine in own:
                self.enter(machine, Stage.JOINING)

    def enter(self, machine: Machine, stage: Stage) -> None:
        self.state.flights[machine.id] = Flight(group=machine.group.name, stage=stage, since=self.now)
        self.changed_at = self.now
        if stage == Stage.ENDING:
            self._vacate(machine.id)

    def _vacate(self, name: str) -> None:
        """Note that an old machine has left its place to a successor, unless it had done so before."""
        state = self.state
        if name not in state.detached and name not in self.leaving:
            state.owe(state.flights[name]["group"])

    def forget(self, names: Collection[str]) -> None:
        self.record.keep_under_way(set(self.record.under_way).difference(names))
        for name in names:
            del self.state.flights[name]
