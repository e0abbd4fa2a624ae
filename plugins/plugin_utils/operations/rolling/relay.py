"""A step that replaces machines one after another, each as soon as the limits allow.

It runs in turns. A turn ends when the playbook has something to do: a successor's role, or the user's tasks.
"""

from dataclasses import asdict
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ...access.kept_open import KeptOpen
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.reading import read_afresh
from ...core.waiting import gave_up, summarised
from ...manifest.spec import Role
from ...state.lock.lock import Lock
from .advancing import Advancer
from .flights import IN_CLOUD, NEW
from .gates import Gates
from .joining import Joins
from .moving import Mover
from .notes import Notes
from .pace import Moves, next_moves
from .relay_state import RelayState
from .roster import Roster
from .service import Service
from .setbacks import Setbacks
from .stepping import Failures
from .steps import Step
from .successors import await_ssh
from .undoing import NONE_REPLACED
from .watch import Watch

# After so long a turn ends anyway, and the next has new certificates and stores the new host keys.
TURN_SECONDS = 3600
LEAST_REST = 0.02
MOST_REST = 0.5
# How old the count of the groups may be: while the cloud is awaited, before a move, at any time, and in full.
AWAITING_SECONDS = 0.1
MOVING_SECONDS = 2
COUNT_SECONDS = 10
FULL_COUNT_SECONDS = 60
SAY_SECONDS = 10


def begin_turn(live: LiveCluster, step: Step, notes: Notes, lock: Lock) -> list[str]:
    """Take a turn. Return the successors that now need their role."""
    return Relay(live, step, notes, lock).take_turn()


def finish_turn(live: LiveCluster, step: Step, notes: Notes, lock: Lock, failures: Failures) -> int:
    """Note how the roles have ended. Return about how many more turns there are, or 0 if the step is over."""
    if notes.relay is None:
        return 0
    state = RelayState(**notes.relay)
    state.visited += state.due
    notes.relay = asdict(state)
    if failed := {name: failures[name]["msg"] for name in state.due if failures.get(name)}:
        Relay(live, step, notes, lock).stop_for(failed)
    return max(sum(map(state.remaining, state.waiting)), 1)


class Relay:
    def __init__(self, live: LiveCluster, step: Step, notes: Notes, lock: Lock) -> None:
        read_afresh()
        finder = live.host_finder()
        finder.look()
        finder.pin()
        ssh = SshRunner(finder.inventory_as_it_is())
        service = Service(live, live.admin.clients(timedelta(days=1), KeptOpen))
        roster = Roster(service, step, notes, finder.machines)
        self._live = live
        self._notes = notes
        self._roster = roster
        self._state = roster.state
        self._workers = sum(machine.group.role == Role.NODE for machine in finder.machines)
        self._advancer = Advancer(roster, Joins(roster, finder), ssh)
        self._setbacks = Setbacks(roster)
        self._mover = Mover(roster, self._setbacks, lock)
        control_plane = [machine.id for machine in finder.machines if machine.group.role == Role.CONTROL_PLANE]
        self._bastions = {machine.id for machine in finder.machines if machine.group.role == Role.BASTION}
        self._watch = Watch(Gates(live, service.clients, ssh, notes), service, control_plane)
        self._said_at = self._fully_counted_at = roster.now
        self._counted_at = float("-inf")
        self._count_cost = 0.0
        # Since when the next move has been held up by the cluster's health.
        self._held_since: float | None = None

    def take_turn(self) -> list[str]:
        state = self._state
        notes = self._notes
        state.cleared += notes.offered
        notes.offered = {}
        state.due = []
        try:
            is_over = self._go_on()
        finally:
            self._watch.end()
        if notes.relay is None:
            # A playbook that takes each step only once gives all that are due the config of the step's `group`.
            state.due = [name for name in state.due if name in state.at(*NEW, group=self._roster.step.group)]
        self._roster.save(is_over=is_over)
        if is_over and state.errors:
            raise SlipwayError("\n".join([*state.errors, NONE_REPLACED]))
        return state.due

    def stop_for(self, failed: dict[str, str]) -> None:
        """`failed` has the message of each machine's role."""
        groups = {self._state.flights[name]["group"] for name in failed if name in self._notes.successors}
        self._setbacks.blame(groups, "\n".join(failed.values()))
        self.take_turn()

    def _go_on(self) -> bool:
        """Return whether the step is over."""
        roster = self._roster
        state = self._state
        while True:
            self._judge()
            if self._is_count_due():
                self._count()
            self._advance()
            lanes = roster.lanes()
            if finished := [group for group, lane in lanes.items() if lane.is_finished]:
                self._close(finished)
                continue
            if not lanes and (state.errors or self._passes(self._watch.is_good and self._watch.is_led)):
                return True
            if lanes and self._move():
                continue
            if state.due:
                self._reach_the_due()
            is_timing = self._held_since is not None or self._mover.paused_since is not None
            is_long = roster.now - state.clock > TURN_SECONDS and not is_timing
            if state.due or self._notes.offered or is_long:
                return False
            self._say_progress()
            most = AWAITING_SECONDS if self._awaits_cloud() else MOST_REST
            self._watch.rest(max(min(self._advancer.seconds_to_next(), most), LEAST_REST))

    def _judge(self) -> None:
        state = self._state
        if state.errors:
            self._watch.end()
            return
        for name in self._watch.keep_up(self._serving(), self._roster.rolling, state.unjudged):
            del state.unjudged[name]

    def _serving(self) -> set[str]:
        return self._roster.serving - self._bastions

    def _is_count_due(self) -> bool:
        roster = self._roster
        age = roster.now - self._counted_at
        if age > COUNT_SECONDS or list(roster.sizes) != roster.rolling:
            return True
        # The cloud is asked less while nothing happens, and if it is slow to answer.
        pause = max(AWAITING_SECONDS + (roster.now - roster.changed_at) / 12, 4 * self._count_cost)
        return age > pause and self._awaits_cloud()

    def _awaits_cloud(self) -> bool:
        roster = self._roster
        is_starting = any(machine.state == "pending" for machine in roster.machines.values())
        return is_starting or bool(self._state.at(*IN_CLOUD) or roster.unlaunched())

    def _count(self) -> None:
        roster = self._roster
        started = roster.now
        in_full = started - self._fully_counted_at > FULL_COUNT_SECONDS
        roster.count(in_full=in_full)
        self._counted_at = roster.now
        if in_full:
            self._fully_counted_at = roster.now
        else:
            self._count_cost = roster.now - started
        self._setbacks.see_to_losses()
        self._setbacks.see_to_launches()

    def _advance(self) -> None:
        tried = len(self._state.tried)
        if stuck := self._advancer.advance():
            self._setbacks.give_up_on(stuck, self._advancer.awaited)
        if len(self._state.tried) > tried:
            self._watch.doubt()
            self._judge()

    def _most_out(self) -> int | None:
        if self._roster.at_once == 1:
            return None
        # Many small groups must not all be away at once: their pods would have nowhere to go.
        return max(min(self._live.settings.parallel_nodes, self._workers // 2), 1)

    def _close(self, groups: list[str]) -> None:
        for group in groups:
            del self._state.waiting[group]
        if not self._state.waiting:
            self._watch.doubt()

    def _move(self) -> bool:
        """Make the next moves if the cluster allows it. Return whether there is anything new to go by."""
        watch = self._watch
        moves = self._next_moves()
        if moves and watch.is_good and self._roster.now - self._counted_at > MOVING_SECONDS:
            self._count()
            moves = self._next_moves()
        if not moves:
            self._held_since = None
            return False
        is_cleared = watch.is_good and (watch.is_led or not moves.take)
        if is_cleared and moves.take and watch.finds_harm(self._serving()):
            self._counted_at = self._fully_counted_at = float("-inf")
            self._hold()
            return True
        return self._passes(is_cleared) and self._mover.make(moves)

    def _next_moves(self) -> Moves:
        return self._mover.unhindered(next_moves(list(self._roster.lanes().values()), self._most_out()))

    def _passes(self, is_healthy: bool) -> bool:
        if is_healthy:
            self._held_since = None
        else:
            self._hold()
        return is_healthy

    def _hold(self) -> None:
        """If the cluster's health has held the run up for too long, it stops."""
        timeout = self._live.timeout
        if self._held_since is None:
            self._held_since = self._roster.now
        elif self._roster.now - self._held_since > timeout:
            lines = [gave_up("the cluster", timeout, self._watch.problems), *self._watch.explanations()]
            unjudged = self._state.unjudged
            self._setbacks.blame(set(unjudged.values()), "\n".join(lines), unjudged)

    def _reach_the_due(self) -> None:
        """One that SSH does not reach is not passed over: it must still turn healthy."""
        roster = self._roster
        state = self._state
        due = [name for name in dict.fromkeys(state.due) if name in state.flights]
        started = roster.now
        for group in {state.flights[name]["group"] for name in due}:
            names = [name for name in due if state.flights[name]["group"] == group]
            state.visited += await_ssh(self._live, roster.groups[group], names)
        state.due = [name for name in due if name not in state.visited]
        # Nothing else was waited for meanwhile.
        roster.set_clock_back(started)
        self._counted_at = min(self._counted_at, started - MOVING_SECONDS)

    def _say_progress(self) -> None:
        roster = self._roster
        if roster.now - self._said_at < SAY_SECONDS:
            return
        self._said_at = roster.now
        line = self._state.progress(roster.step, roster.at_once)
        reasons = list(self._watch.problems) if self._held_since is not None else []
        reasons += [text for name in self._state.flights for text in self._advancer.awaited.get(name, ())]
        reasons += [f"{group} lacks {count} of its machines" for group, count in roster.unlaunched().items()]
        self._live.say(f"{line}: {summarised(reasons)}" if reasons else line)
