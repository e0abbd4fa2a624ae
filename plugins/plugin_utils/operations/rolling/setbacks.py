"""What a relay does when a machine is lost, late or cannot be launched."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from ....module_utils.common.errors import SlipwayError
from ...access.drain import UNDRAINED
from ...core.waiting import gave_up
from ..validate.joins import Tracer
from .advancing import named
from .flights import GOALS, NEW, REVERSIBLE, Stage
from .roster import Roster
from .successors import cannot_launch, launch_grace, start_successors
from .undoing import Undoer

NOT_OURS = "is left as it is, since this run has not started it. Repair it or end it, and run again."


class Setbacks:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._state = roster.state
        self._live = roster.live

    def see_to_losses(self) -> None:
        """A successor that follows a lost one gets no new time limit, or the cloud could go on trying for ever."""
        state = self._state
        timeout = self._live.timeout
        for group, lane in self._roster.lanes().items():
            if not lane.coming:
                state.forget_lost(group)
            lost = state.lost_of(group)
            if any(self._roster.now - state.lost[name]["since"] > timeout for name in lost):
                reasons = [f"{name} ({group}) has ended before it was in service" for name in lost]
                self.blame([group], gave_up(GOALS[Stage.JOINING], timeout, reasons))

    def see_to_launches(self) -> None:
        """Have the missing machines started where the cloud does not, and go on without a group that cannot launch."""
        roster = self._roster
        state = self._state
        live = self._live
        if roster.unlaunched() and not roster.service.replacer.has_scaling_groups:
            if state.at(Stage.ENDING):
                # A successor needs the place that its predecessor still holds.
                return
            start_successors(live)
            roster.count()
        for group, lane in roster.lanes().items():
            if not lane.coming or group not in state.moved:
                state.moved[group] = roster.now
        waited = {group: roster.now - state.moved[group] for group in roster.unlaunched()}
        if not waited or max(waited.values()) < launch_grace(live):
            return
        leaving = {*state.detached, *state.at(Stage.ENDING)}
        for shortfall in live.shortfalls([machine for machine in live.machines() if machine.id not in leaving]):
            group = shortfall.group.name
            if group in waited and cannot_launch(live, shortfall, waited[group]):
                self._undoer(group).give_up_launching(state.latest[group], shortfall.text)
                self._give_up(group)
            elif waited.get(group, 0) > live.timeout:
                self.blame([group], gave_up(GOALS[Stage.JOINING], live.timeout, [shortfall.text]))

    def give_up_on(self, names: list[str], awaited: Mapping[str, list[str]]) -> None:
        """Stop for those of these machines that are at the same stage as the first."""
        live = self._live
        flights = self._state.flights
        first = flights[names[0]]
        stage = first["stage"]
        names = [name for name in names if flights[name]["stage"] == stage]
        goal = f"{GOALS[stage]} {', '.join(names)}" if stage == Stage.DRAINING else GOALS[stage]
        reasons = [line for name in names for line in awaited[name]]
        is_late = self._roster.now - first["since"] > live.timeout
        message = (
            gave_up(goal, live.timeout, reasons) if is_late else "\n  ".join(["A new machine has failed:", *reasons])
        )
        if stage not in NEW:
            # They stay as they are, and the next run begins with them.
            for name in names:
                del flights[name]
            self.stop(f"{message}\n{UNDRAINED}" if stage in REVERSIBLE else message)
            return
        machines = [self._roster.machines[name] for name in names]
        problems = {machine.id: awaited[machine.id][0].removeprefix(f"{named(machine)} ") for machine in machines}
        lines = [message, *Tracer(live.cloud, live.plan, live.ssh()).explain(machines, problems)]
        successors = self._roster.notes.successors
        lines += [f"{name} {NOT_OURS}" for name in names if name not in successors]
        self.blame({machine.group.name for machine in machines if machine.id in successors}, "\n".join(lines))

    def blame(self, groups: Collection[str], message: str, suspects: Collection[str] = ()) -> None:
        """Stop, and put the groups' templates back. Their successors that are on their way or `suspects` are ended."""
        state = self._state
        # Whatever has been launched since the last look comes from the same template.
        self._roster.count()
        lines = [message]
        for group in sorted(groups):
            new = [*state.at(*NEW, group=group), *(name for name in suspects if state.unjudged[name] == group)]
            failed = [name for name in (*new, *state.lost_of(group)) if name in self._roster.notes.successors]
            lines += self._undoer(group).take_back(state.latest[group], failed)
            self._give_up(group)
        self.stop("\n".join(lines))

    def stop(self, message: str) -> None:
        """Touch no further machine. Successors on their way are still judged, so that no template keeps a fault."""
        roster = self._roster
        state = self._state
        state.errors.append(message)
        state.waiting = {group: [] for group in roster.rolling if group in roster.sizes}
        roster.notes.offered = {}
        for name in set(state.at(*NEW)).difference(roster.notes.successors):
            state.known.append(name)
            del state.flights[name]
        self._call_off(list(state.waiting))
        if state.flights:
            self._live.say(f"{message}\nThe run stops once the machines that are under way have been seen to.")

    def _give_up(self, group: str) -> None:
        state = self._state
        state.given_up.append(group)
        state.forget_lost(group)
        for name in state.at(*NEW, group=group):
            del state.flights[name]
        self._call_off([group])

    def _call_off(self, groups: list[str]) -> None:
        """Put the machines that are being drained back into service. An error here must not hide the failure."""
        roster = self._roster
        state = self._state
        names = [name for group in groups for name in state.at(*REVERSIBLE, group=group)]
        state.waiting |= {group: [] for group in groups if group in state.waiting}
        with suppress(SlipwayError):
            # One that was unwell before might never turn Ready.
            sound = [name for name in names if roster.notes.before_of(name).is_sound and name not in roster.leaving]
            roster.service.uncordon(sound)
            roster.service.enter_balancers(sound)
            roster.forget(sound)
        for name in names:
            state.flights.pop(name, None)

    def _undoer(self, group: str) -> Undoer:
        return Undoer(self._live, self._roster.notes, self._roster.groups[group])
