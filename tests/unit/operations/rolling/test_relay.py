"""A relay's turns, in simulated time and with a cloud that only counts."""

from itertools import count
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import (
    advancing,
    joining,
    relay,
    roster,
    setbacks,
)
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.joining import Joining
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.notes import Notes
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.service import Service
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.steps import Remedy, Step
from ansible_collections.slipway.cluster.plugins.plugin_utils.provider.replacer import Census
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import NoLock

from support.aws_account import manifest

SIZE = 4
BOOT_SECONDS = 60


class World:
    """One scaling group. A machine's number says for how many minutes its drain lasts."""

    def __init__(self, monkeypatch, pace, role="Node", **settings):
        self.now = 0
        text = manifest(other={}, **{"nodes" if role == "Node" else "api": {"role": role, "rollingUpdate": pace}})
        self.settings = Settings(manifest_text=text, **settings)
        self.cluster = require_plan(Settings(manifest_text=text)).cluster
        (self.group,) = (group for group in self.cluster.groups if group.name == ("nodes" if role == "Node" else "api"))
        self.machines, self.detached, self.draining, self.numbers = {}, set(), {}, count()
        self.size, self.leaving, self.console, self.events = SIZE, set(), "", []
        self.old = [self.launch().id for _ in range(SIZE)]
        self.nodes = set(self.old)
        self.notes = Notes(wanted={self.group.name: "new"}, before={name: {} for name in self.old})
        self.undoer = MagicMock(**{"take_back.return_value": []})
        self.watch = MagicMock(**{"keep_up.return_value": [], "finds_harm.return_value": False}, rest=self.sleep)
        ssh = SimpleNamespace(reaches=bool, stop_serving=lambda name: self.events.append(("stop", name)))
        for module, name, double in (
            (roster, "time", SimpleNamespace(monotonic=lambda: self.now)),
            (roster, "nodes_of", lambda _: self.nodes),
            (roster, "RollRecord", SimpleNamespace(read=lambda _: MagicMock(under_way=[]))),
            (setbacks, "Undoer", lambda *_: self.undoer),
            (advancing, "each", lambda work, items: list(map(work, items))),
            (joining, "look_at", lambda _, machine: self.join(machine)),
            (relay, "Watch", lambda *_: self.watch),
            (relay, "SshRunner", lambda _: ssh),
            (relay, "await_ssh", lambda *_: {}),
            (Service, "wait", lambda _, goal, look: goal == "the Nodes" and look(None)),
            (Service, "evict", lambda _, names, leaving: self.drain(*names)),
        ):
            monkeypatch.setattr(module, name, double)

    def launch(self):
        name = f"i-{next(self.numbers)}"
        self.machines[name] = SimpleNamespace(id=name, group=self.group, state="running", launched_at=self.now)
        return self.machines[name]

    def sleep(self, seconds):
        self.now += max(seconds, 5)
        assert self.now < 10 * self.settings.timeout, "the relay never ends"

    def census(self, *_):
        while len(self.machines.keys() - self.detached - self.leaving) < self.size:
            self.launch()
        return Census({self.group.name: self.size}, list(self.machines.values()), set(self.leaving))

    @property
    def serving(self):
        return self.nodes.intersection(self.machines).difference(self.draining, self.leaving)

    def drain(self, name):
        if self.now - self.draining.setdefault(name, self.now) < 60 * int(name[2:]):
            return ["a pod is ending"]
        del self.draining[name]
        return []

    def terminate(self, machine):
        self.events.append(("end", machine.id))
        del self.machines[machine.id]

    def join(self, machine):
        if machine.state != "running" or self.now - machine.launched_at < BOOT_SECONDS:
            return Joining("has not joined")
        self.nodes.add(machine.id)
        return Joining("", SimpleNamespace(in_service=True, runs="new"))

    def turn(self, first_group=None, remedy=Remedy.REPLACE):
        replacer = MagicMock(
            census=self.census,
            detach=lambda machines: self.detached.update(machine.id for machine in machines),
            detached=lambda _: self.detached,
            withdraw=lambda machine: self.events.append(("withdraw", machine.id)) or [],
            terminate=self.terminate,
            **{"release.return_value": [], "restore.return_value": []},
        )
        live = MagicMock(cluster=self.cluster, settings=self.settings, timeout=self.settings.timeout, replacer=replacer)
        live.plan.cluster, live.cloud.settings = self.cluster, self.settings
        live.cloud.console_output = lambda _: self.console
        live.ssh().reaches = lambda _: False
        live.host_finder().machines = list(self.machines.values())
        live.host_finder().is_for_roles = lambda _: self.settings.use_ssh
        first_group = first_group or self.group.name
        step = Step(remedy, first_group, self.old, groups={first_group: [1, 1], self.group.name: [1, 1]})
        due = relay.begin_turn(live, step, self.notes, NoLock())
        relay.finish_turn(live, step, self.notes, NoLock(), {})
        return due

    def taken_back(self):
        return [name for call in self.undoer.take_back.call_args_list for name in call.args[1]]


@pytest.mark.parametrize("moment", ["before_drain", "after_return"])
@pytest.mark.parametrize("pace", [{"maxSurge": 2}, {"maxSurge": 0, "maxUnavailable": 2}])
def test_the_users_tasks_run_only_while_no_other_node_is_away(monkeypatch, pace, moment):
    world = World(monkeypatch, pace, use_ssh=False, **{moment: "tasks.yml"})
    offers = []
    world.turn()
    while world.notes.relay:
        assert not world.draining and len(world.nodes & world.machines.keys()) >= SIZE
        offers.append(list(world.notes.offered))
        world.turn()
    assert sorted(name for offer in offers for name in offer) == world.old
    assert max(map(len, offers)) == 2 and world.machines.keys().isdisjoint(world.old)


def lose_successors(world, most):
    """The cloud ends this many of them for a failed health check, and starts another at once."""
    lost, join = [], world.join

    def fail(machine):
        if len(lost) == most:
            return join(machine)
        if world.now - machine.launched_at > 300 and world.machines.pop(machine.id, None):
            lost.append(machine.id)
        return Joining("has not joined")

    world.join = fail
    return lost


def test_successors_that_keep_dying_stop_the_run_and_the_template_is_put_back(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1})
    lost = lose_successors(world, most=None)
    with pytest.raises(SlipwayError, match=r"i-4 \(nodes\) has ended before it was in service"):
        world.turn()
    ((_, failed),) = (call.args for call in world.undoer.take_back.call_args_list)
    assert set(failed) == {*lost, *world.machines} - set(world.old)
    assert world.now < 1.1 * world.settings.timeout and world.machines.keys() >= set(world.old)


def test_one_successor_that_dies_does_not_stop_the_run(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, timeout=450, use_ssh=False)
    lost = lose_successors(world, most=1)
    world.turn()
    assert lost and world.now > world.settings.timeout and world.machines.keys().isdisjoint(world.old)


def test_a_successor_that_one_listing_omits_is_still_awaited(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, use_ssh=False)
    census, drain, listings = world.census, world.drain, count()

    def omit_once(*_):
        whole = census()
        if "i-4" in world.machines and next(listings) == 1:
            return Census(whole.sizes, [machine for machine in whole.machines if machine.id != "i-4"])
        return whole

    def check_and_drain(name):
        assert len(world.serving - {name}) >= SIZE
        return drain(name)

    world.census, world.drain = omit_once, check_and_drain
    world.turn()
    assert next(listings) > 1 and world.machines.keys().isdisjoint(world.old)


def test_a_stopped_machine_with_no_node_is_not_taken_for_a_successor(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1})
    stopped = world.old.pop()
    world.machines[stopped].state = "stopped"
    world.nodes.remove(stopped)
    del world.notes.before[stopped]
    world.turn()
    assert stopped not in world.notes.successors and world.machines.keys().isdisjoint(world.old)


def test_a_first_turn_asks_for_roles_only_in_the_steps_own_group(monkeypatch):
    assert World(monkeypatch, {"maxSurge": 1}, delivery="push").turn("nodes") == ["i-4"]
    world = World(monkeypatch, {"maxSurge": 1}, delivery="push")
    assert [world.turn("other"), world.turn("other")] == [[], ["i-4"]]


def without_node(world):
    """Return a machine that is up to date and never joins."""
    name, join = world.old.pop(), world.join
    world.nodes.remove(name)
    del world.notes.before[name]
    world.join = lambda machine: Joining("has not joined") if machine.id == name else join(machine)
    return name


@pytest.mark.parametrize("is_within_limit", [True, False])
def test_a_machine_that_the_run_has_not_started_is_never_ended(monkeypatch, is_within_limit):
    world = World(monkeypatch, {"maxSurge": 1})
    name, roles = without_node(world), []
    world.notes.limited = [] if is_within_limit else ["nodes"]
    with pytest.raises(SlipwayError, match=f"{name} is left as it is, since this run has not started it"):
        for _ in range(2):
            roles += world.turn()
    assert roles == [name] * is_within_limit
    assert (world.taken_back(), world.events, world.notes.successors) == ([], [], [])


def test_a_machine_that_an_autoscaler_adds_is_not_ended_with_a_failed_successor(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, use_ssh=False)

    def never_join(_):
        world.size = SIZE + (world.now > 100)
        return Joining("has not joined")

    world.join = never_join
    with pytest.raises(SlipwayError, match=r"i-4 \(nodes\) has not joined"):
        world.turn()
    assert world.taken_back() == ["i-4"] and "i-5" in world.machines


@pytest.mark.parametrize("is_old", [True, False])
def test_a_machine_that_is_leaving_its_group_is_not_counted_on(monkeypatch, is_old):
    world = World(monkeypatch, {"maxSurge": 1, "maxUnavailable": 1})
    leaver, drain = world.old[-1], world.drain
    world.leaving.add(leaver)
    if not is_old:
        del world.notes.before[world.old.pop()]

    def check_and_drain(name):
        assert len(world.serving - {name}) >= SIZE - 1
        return drain(name)

    world.drain = check_and_drain
    world.turn()
    assert world.machines.keys().isdisjoint(world.old) and len(world.serving) == SIZE


@pytest.mark.parametrize("use_ssh", [True, False])
def test_a_successor_that_fails_before_it_registers_is_noticed_at_once(monkeypatch, use_ssh):
    world = World(monkeypatch, {"maxSurge": 1}, use_ssh=use_ssh)
    world.console = "nodeup[7]: nodeup failed: containerd keeps restarting"
    world.join = lambda _: Joining("has not joined")
    if use_ssh:
        assert world.turn() == ["i-4"] and world.now <= 30
        return
    with pytest.raises(SlipwayError, match=r"(?s)A new machine has failed.*containerd keeps restarting"):
        world.turn()
    assert world.taken_back() == ["i-4"] and world.now <= 90


def test_a_successor_that_recovers_from_a_failure_is_kept(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, use_ssh=False)
    world.console = "nodeup[7]: nodeup failed: the mirror is busy"
    world.turn()
    assert world.taken_back() == [] and world.machines.keys().isdisjoint(world.old)


def test_a_slow_successor_is_kept_though_cloud_init_complains(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, use_ssh=False)
    world.console = "cloud-init[5]: Unhandled non-multipart (text/x-not-multipart) userdata"
    join = world.join
    world.join = lambda machine: join(machine) if world.now > 4 * BOOT_SECONDS else Joining("has not joined")
    world.turn()
    assert world.taken_back() == [] and world.machines.keys().isdisjoint(world.old)


def test_no_drain_begins_while_there_are_signs_of_harm(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1})
    world.watch.problems = ["i-9 no longer runs"]
    world.watch.finds_harm = lambda _: world.sleep(5) or ("end", "i-0") in world.events
    with pytest.raises(SlipwayError, match="i-9 no longer runs"):
        world.turn()
    assert world.events == [("withdraw", "i-0"), ("end", "i-0")]


def test_machines_that_the_user_ends_get_successors_and_are_not_drained(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 2, "drainAndTerminate": False})
    world.turn(remedy=Remedy.SURGE)
    assert world.notes.relay is None and world.events == []
    assert len(world.detached) == 2 and len(world.serving) == SIZE + 2


def test_an_api_server_gets_its_role_and_leaves_its_balancers_and_stops_before_it_ends(monkeypatch):
    world = World(monkeypatch, {"maxSurge": 1}, role="APIServer")
    roles = world.turn()
    while world.notes.relay:
        assert len(world.serving) >= SIZE
        roles += world.turn()
    assert sorted(roles) == sorted(world.machines) and len(roles) == SIZE
    assert world.events == [(event, name) for name in world.old for event in ("withdraw", "stop", "end")]
