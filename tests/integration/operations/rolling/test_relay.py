"""Replacing workers, with the cloud's API and a real API server. A thread registers the Nodes."""

import threading
from collections import Counter

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.tags import GROUP
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.drain import NODES
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.hosts import HostFinder
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import relay, watch
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.glance import signs_of_harm
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.moving import Mover
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.review import wanted_of
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.service import Service
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.roll_record import RollRecord

from support.aws_account import manifest
from support.lab import eventually
from support.relay import Run, healthy_api, join

pytestmark = pytest.mark.long

OLD, NEW, POISON = "t3.medium", "t3.large", "t3.xlarge"
GROUPS = ("nodes", "other")
SIZE = 3
PODS = "/api/v1/namespaces/default/pods"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"


def cluster(machine_type, surge=1, unavailable=0, **more):
    pace = {"maxSurge": surge, "maxUnavailable": unavailable}
    group = {"minSize": SIZE, "maxSize": SIZE, "machineType": machine_type, "rollingUpdate": pace}
    return manifest(**{name: group | more.get(name, {}) for name in GROUPS})


class World:
    """Every instance joins, unless it is of the type POISON. It notes the extremes that it sees."""

    def __init__(self, account, kube):
        self.account, self.kube, self.ec2 = account, kube, account.client("ec2")
        account.prepare(cluster(OLD))
        self.wanted = wanted_of(account.apply(cluster(OLD)).nodes, None)
        self.joined, self.ended = set(), threading.Event()
        self.most, self.most_rolling = 0, 0

    def instances(self):
        found = self.ec2.describe_instances(Filters=[{"Name": "instance-state-name", "Values": ["running"]}])
        return {
            one["InstanceId"]: ({tag["Key"]: tag["Value"] for tag in one["Tags"]}[GROUP], one["InstanceType"])
            for reservation in found["Reservations"]
            for one in reservation["Instances"]
        }

    def of(self, group, machine_type):
        return sorted(name for name, kind in self.instances().items() if kind == (group, machine_type))

    def cordoned(self):
        return [node["metadata"]["name"] for node in self.kube.items(NODES) if node["spec"].get("unschedulable")]

    def live_on(self):
        while not self.ended.wait(0.3):
            instances = self.instances()
            counts = Counter(group for group, _ in instances.values())
            self.most = max(self.most, *counts.values(), 0)
            self.most_rolling = max(self.most_rolling, sum(count > SIZE for count in counts.values()))
            for name, (group, machine_type) in instances.items():
                if name not in self.joined and machine_type != POISON:
                    join(self.kube, name, self.wanted[group].fingerprint)
                    self.joined.add(name)

    def add_pod(self, name, node, phase="Running", **more):
        spec = {"nodeName": node, "containers": [{"name": "a", "image": "a"}], "terminationGracePeriodSeconds": 0}
        self.kube.send("POST", PODS, {"metadata": {"name": name, "labels": {"app": name}}, "spec": spec | more})
        self.kube.patch(f"{PODS}/{name}/status", {"status": {"phase": phase}})


@pytest.fixture(scope="module")
def kube():
    with healthy_api() as kube:
        yield kube


@pytest.fixture(autouse=True)
def empty_api(kube, monkeypatch):
    for path in (NODES, PODS, BUDGETS):
        kube.send("DELETE", path)
    monkeypatch.setattr(Admin, "clients", lambda *_: [kube])


@pytest.fixture
def world(account, kube):
    world = World(account, kube)
    thread = threading.Thread(target=world.live_on)
    thread.start()
    try:
        eventually(lambda: len(world.joined) == 1 + 2 * SIZE)
        yield world
    finally:
        world.ended.set()
        thread.join()


@pytest.fixture
def with_ssh(monkeypatch):
    """Call it once the round has looked at the machines."""

    def allow():
        monkeypatch.setattr(HostFinder, "is_for_roles", lambda *_: True)
        monkeypatch.setattr(relay, "await_ssh", lambda *_: {})

    return allow


def assert_is_replaced(world, run):
    assert [len(world.of(group, NEW)) for group in GROUPS] == [SIZE, SIZE]
    assert {node["metadata"]["name"] for node in world.kube.items(NODES)} == world.instances().keys()
    assert len(world.instances()) == 1 + 2 * SIZE and world.cordoned() == []
    assert run.steps() == [] and RollRecord.read(run.live().cloud.store) == RollRecord()


@pytest.mark.parametrize("at_once", [1, 2])
def test_groups_roll_within_their_limits_and_a_successor_that_has_joined_gets_no_role(world, with_ssh, at_once):
    run = Run(world.account.settings, cluster(NEW, surge=2), {"parallel_groups": at_once})
    (step,) = run.steps()
    with_ssh()
    assert run.turn(step) == [] and run.notes.relay is None
    assert (world.most, world.most_rolling) == (SIZE + 2, at_once)
    assert_is_replaced(world, run)


@pytest.mark.parametrize(("surge", "unavailable", "kept"), [(2, 1, SIZE), (0, 2, SIZE - 1)])
def test_each_group_tries_one_machine_and_no_template_keeps_what_has_failed(world, surge, unavailable, kept):
    before = [world.account.template(group) for group in GROUPS]
    old = {name for group in GROUPS for name in world.of(group, OLD)}
    with pytest.raises(SlipwayError, match=r"(?s)has not joined.*No further machine was replaced") as failure:
        Run(
            world.account.settings, cluster(POISON, surge, unavailable), {"parallel_groups": 2, "timeout": 8}
        ).to_the_end()
    assert str(failure.value).count("has been ended") == 2
    assert [world.account.template(group) for group in GROUPS] == before
    assert len(old & world.instances().keys()) == 2 * kept
    assert [world.of(group, POISON) for group in GROUPS] == [[], []] and world.cordoned() == []


def test_a_failed_role_stops_the_run_before_any_drain(world, with_ssh):
    before = world.account.template("nodes")
    run = Run(world.account.settings, cluster(NEW), {"after_return": "after.yml"})
    (step,) = run.steps()
    with_ssh()
    with pytest.raises(SlipwayError, match="kubelet keeps restarting\nThe launch template of nodes has been put back"):
        run.turn(step, {"msg": "kubelet keeps restarting"})
    assert world.account.template("nodes") == before
    assert [world.of(group, NEW) for group in GROUPS] == [[], []]


def test_a_budget_holds_up_one_machine_and_the_next_run_goes_on(world):
    held = world.of("nodes", OLD)[0]
    world.add_pod("guarded", held)
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}}
    world.kube.send("POST", BUDGETS, {"metadata": {"name": "guarded"}, "spec": budget})
    # No controller manager does this here.
    world.kube.patch(f"{BUDGETS}/guarded/status", {"status": {"observedGeneration": 1, "desiredHealthy": 1}})
    with pytest.raises(SlipwayError, match=r"(?s)default/guarded may not go.*No pod was forced out"):
        Run(world.account.settings, cluster(NEW, surge=2), {"timeout": 20}).to_the_end()
    assert world.cordoned() == [held] and world.kube.get(f"{PODS}/guarded")
    assert world.of("nodes", NEW)[1:] and world.of("other", NEW) == []
    world.kube.send("DELETE", BUDGETS)
    run = Run(world.account.settings, cluster(NEW, surge=2), {})
    run.to_the_end()
    assert_is_replaced(world, run)


def test_no_machine_is_touched_while_a_critical_pod_has_no_node(world):
    world.add_pod("vital", None, priorityClassName="system-cluster-critical")
    with pytest.raises(SlipwayError, match="pod default/vital is not ready"):
        Run(world.account.settings, cluster(NEW), {"timeout": 3}).to_the_end()
    assert world.most == SIZE and world.cordoned() == []


@pytest.mark.parametrize("harm", ["has no node", "is not Ready"])
def test_no_drain_begins_on_a_verdict_from_before_the_harm(world, monkeypatch, harm):
    monkeypatch.setattr(watch, "LEAST_SECONDS", watch.MOST_SECONDS)
    (member,) = (name for name, (group, _) in world.instances().items() if group == "member")
    make = Mover.make

    def make_and_harm(self, moves):
        if moves.take and harm == "has no node":
            world.add_pod("vital", None, priorityClassName="system-cluster-critical", phase="Pending")
        elif moves.take:
            world.kube.patch(
                f"{NODES}/{member}/status", {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
            )
        return make(self, moves)

    monkeypatch.setattr(Mover, "make", make_and_harm)
    run = Run(world.account.settings, cluster(NEW), {"timeout": 6})
    with pytest.raises(SlipwayError, match="Gave up waiting for the cluster"):
        run.to_the_end()
    assert sum(line.startswith("Draining") for line in run.said) == 1


def test_a_machine_that_has_died_is_a_sign_of_harm_while_its_node_is_still_ready(world):
    service = Service(Run(world.account.settings, cluster(OLD), {}).live(), [world.kube])
    serving, dead = world.instances().keys(), world.of("other", OLD)[0]
    assert signs_of_harm(service, serving, serving) == set()
    world.ec2.terminate_instances(InstanceIds=[dead])
    assert signs_of_harm(service, serving, serving) == {f"{dead} no longer runs"}


def test_the_users_tasks_surround_each_drain(world):
    run = Run(
        world.account.settings, cluster(NEW), {"before_drain": "before.yml", "after_return": "after.yml", "pause": 1}
    )
    old = {name for group in GROUPS for name in world.of(group, OLD)}
    events = run.to_the_end()
    order = [name for moment, name in events if moment == "before"]
    assert set(order) == old
    assert events == [(moment, name) for name in order for moment in ("before", "after")]
    assert sum("slipway_pause" in line for line in run.said) == len(old) - 1
    assert_is_replaced(world, run)


def test_a_run_that_is_cut_off_after_each_move_gets_there_within_the_limits(world, monkeypatch):
    make = Mover.make

    def make_and_die(self, moves):
        if make(self, moves):
            raise KeyboardInterrupt
        return False

    monkeypatch.setattr(Mover, "make", make_and_die)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            Run(world.account.settings, cluster(NEW), {"parallel_groups": 2}).to_the_end()
        assert len(world.cordoned()) <= len(GROUPS)
    monkeypatch.setattr(Mover, "make", make)
    run = Run(world.account.settings, cluster(NEW), {})
    run.to_the_end()
    assert world.most == SIZE + 1
    assert_is_replaced(world, run)


def test_the_run_goes_on_without_a_group_that_cannot_launch(world):
    before = world.account.template("nodes")
    image = world.ec2.copy_image(SourceImageId=before["ImageId"], SourceRegion="eu-west-1", Name="new")["ImageId"]
    run = Run(world.account.settings, cluster(NEW, nodes={"image": image}), {"timeout": 10})
    (step,) = run.steps()
    world.ec2.deregister_image(ImageId=image)
    run.turn(step)
    assert "put back" in run.notes.left["nodes"] and world.account.template("nodes") == before
    assert (world.of("nodes", NEW), len(world.of("other", NEW))) == ([], SIZE)
