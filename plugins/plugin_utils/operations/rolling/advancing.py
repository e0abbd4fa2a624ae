"""Taking a relay's machines through their stages. Each attempt returns at once, and says what is still awaited."""

from ...access.ssh_commands import SshRunner
from ...core.waiting import each
from ...provider.machine import Machine
from .flights import IN_CLOUD, NEXT, OUT, Stage
from .joining import Joins
from .roster import Roster

LEAST_PAUSE = 0.1
MOST_PAUSE = 2
# The cloud limits the rate of calls.
LEAST_CLOUD_PAUSE = 1


def pause_at(age: float, quickest: float) -> float:
    """Return the seconds until the next attempt. They are fewest when the stage's `quickest` machine got through."""
    slack = (quickest - age) / 5 if age < quickest else (age - quickest) / 50
    return min(LEAST_PAUSE + slack, MOST_PAUSE)


class Advancer:
    def __init__(self, roster: Roster, joins: Joins, ssh: SshRunner) -> None:
        self._roster = roster
        self._joins = joins
        self._ssh = ssh
        # What each machine was last seen to wait for.
        self.awaited: dict[str, list[str]] = {}
        # By machine and stage: when to try again.
        self._due_at: dict[tuple[str, str], float] = {}
        self._quickest: dict[str, float] = {}

    def advance(self) -> list[str]:
        """Take each machine that is due as far as it goes without waiting. Return those that will not get further."""
        roster = self._roster
        flights = roster.state.flights
        names = tried = [name for name in flights if self._wait_of(name) <= 0]
        while names:
            self.awaited.update(zip(names, each(self._attempt, names), strict=True))
            through = [name for name in names if not self.awaited[name]]
            for name in set(names).difference(through):
                self._put_off(name)
            for name in through:
                self._pass(roster.machines[name])
            names = [name for name in through if name in flights]
        limit = roster.now - roster.live.timeout
        left = (name for name in tried if name in flights)
        return [name for name in left if flights[name]["since"] < limit or self._joins.is_hopeless(name)]

    def seconds_to_next(self) -> float:
        return min(map(self._wait_of, self._roster.state.flights), default=MOST_PAUSE)

    def _wait_of(self, name: str) -> float:
        now = self._roster.now
        return self._due_at.get((name, self._roster.state.flights[name]["stage"]), now) - now

    def _put_off(self, name: str) -> None:
        now = self._roster.now
        flight = self._roster.state.flights[name]
        stage = flight["stage"]
        pause = pause_at(now - flight["since"], self._quickest.get(stage, 0))
        self._due_at[name, stage] = now + max(pause, LEAST_CLOUD_PAUSE if stage in IN_CLOUD else 0)

    def _attempt(self, name: str) -> list[str]:
        roster = self._roster
        service = roster.service
        machine = roster.machines[name]
        match roster.state.flights[name]["stage"]:
            case Stage.WITHDRAWING:
                return service.withdraw(machine)
            case Stage.DRAINING:
                pods = service.evict([name], roster.state.at(*OUT, group=machine.group.name))
                if not pods:
                    service.end([machine], self._ssh)
                return pods
            case Stage.ENDING:
                return service.lingering([machine], roster.machines)
            case Stage.JOINING:
                problem = self._joins.why_not_joined(machine)
                return [f"{named(machine)} {problem}"] if problem else []
            case _:
                return service.restore(machine)

    def _pass(self, machine: Machine) -> None:
        """Take the machine to its next stage, or into service."""
        roster = self._roster
        state = roster.state
        group = machine.group.name
        flight = state.flights[machine.id]
        took = roster.now - flight["since"]
        self._quickest[flight["stage"]] = min(took, self._quickest.get(flight["stage"], took))
        state.moved[group] = roster.changed_at = roster.now
        if stage := NEXT.get(flight["stage"]):
            roster.enter(machine, stage)
            return
        del state.flights[machine.id]
        state.forget_lost(group)
        state.known.append(machine.id)
        state.unjudged[machine.id] = group
        if group not in state.tried:
            state.tried.append(group)


def named(machine: Machine) -> str:
    return f"{machine.id} ({machine.group.name})"
