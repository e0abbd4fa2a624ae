"""Making a relay's moves: asking for successors, and taking old machines out of service."""

from ....module_utils.common.errors import SlipwayError
from ...core.waiting import each
from ...core.wording import abridged
from ...provider.machine import Machine
from ...state.lock.lock import Lock
from .advancing import named
from .flights import OUT, REVERSIBLE, Stage
from .pace import Moves
from .roster import Roster
from .setbacks import Setbacks


class Mover:
    def __init__(self, roster: Roster, setbacks: Setbacks, lock: Lock) -> None:
        self._roster = roster
        self._setbacks = setbacks
        self._lock = lock
        self._settings = roster.live.settings
        self._has_tasks = bool(self._settings.before_drain or self._settings.after_return)
        # Since when slipway_pause has held up the next drain.
        self.paused_since: float | None = None

    def unhindered(self, moves: Moves) -> Moves:
        """Return those that the user's pause and tasks do not hold up."""
        cleared = [name for name in moves.take if name in self._roster.state.cleared]
        return Moves(moves.detach, cleared or (moves.take if moves.take and self._is_time_to_drain() else []))

    def _is_time_to_drain(self) -> bool:
        roster = self._roster
        pause = self._settings.pause
        if pause and roster.state.at(*REVERSIBLE):
            return False
        # The tasks may wait for storage to recover, which it cannot while another node is half drained or missing.
        if self._has_tasks and not all(lane.is_idle for lane in roster.lanes().values()):
            return False
        if not (pause and roster.notes.has_drained):
            return True
        if self.paused_since is None:
            self.paused_since = roster.now
            roster.live.say(f"Waiting {pause} s before the next machine (slipway_pause)")
        return roster.now - self.paused_since >= pause

    def make(self, moves: Moves) -> bool:
        """Return whether any was made. A machine is offered to the user's tasks before it is taken."""
        roster = self._roster
        state = roster.state
        taken = [roster.machines[name] for name in moves.take]
        detached = [roster.machines[name] for name in moves.detach]
        if self._has_tasks and taken and taken[0].id not in state.cleared:
            roster.notes.offered = {machine.id: machine.group.name for machine in taken}
            taken = []
        if not (taken or detached):
            return False
        self._lock.take()
        under_way = [roster.machines[name] for name in state.at(*OUT)]
        try:
            roster.service.replacer.require_quota([*detached, *taken], under_way)
        except SlipwayError as error:
            self._setbacks.stop(str(error))
            return True
        for machine in (*detached, *taken):
            state.latest[machine.group.name] = machine.id
            state.moved[machine.group.name] = roster.changed_at = roster.now
        if detached:
            self._detach(detached)
        if taken:
            self._take_out_of_service(taken)
        return True

    def _detach(self, machines: list[Machine]) -> None:
        roster = self._roster
        roster.live.say(f"Starting a successor for {_listed(machines)}")
        by_group: dict[str, list[Machine]] = {}
        for machine in machines:
            by_group.setdefault(machine.group.name, []).append(machine)
        each(roster.service.replacer.detach, by_group.values())
        for machine in machines:
            roster.state.detached.append(machine.id)
            roster.state.owe(machine.group.name)

    def _take_out_of_service(self, machines: list[Machine]) -> None:
        roster = self._roster
        names = [machine.id for machine in machines]
        roster.live.say(f"Draining {_listed(machines)}")
        roster.record.begin({name: roster.notes.before_of(name).runs for name in names})
        roster.record.save(roster.live.cloud.store)
        roster.notes.has_drained = True
        self.paused_since = None
        # All are cordoned first, so that no pod moves from one of them to another.
        roster.service.cordon(names)
        for machine in machines:
            roster.state.waiting[machine.group.name].remove(machine.id)
            roster.enter(machine, Stage.WITHDRAWING)


def _listed(machines: list[Machine]) -> str:
    return abridged([named(machine) for machine in machines])
