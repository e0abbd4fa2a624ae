"""Which machines a run visits, with the lab's cloud API and a real API server. SSH and consoles are only counted."""

import json
import time
from dataclasses import dataclass, field, replace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import (
    ANNOTATION,
    Report,
    report_of_files,
)
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Kube
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.plugin_utils.access import hosts
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.admin import Admin
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.drain import NODES
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.leases import LEASES, NODE_LEASES
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.live_cluster import LiveCluster, open_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.ssh_commands import SshAnswer, SshRunner
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.cloud import AwsCloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.policy import Policy
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.rounds import Planner
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.status.gaps import Gaps
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.status.survey import take_survey
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate import critical_pods
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.health import pod_problem

from support.api_server import api_server
from support.aws_account import Account, manifest, quiet
from support.fleet import objects
from support.memory import SSH_KEY

pytestmark = pytest.mark.long

TEXT = manifest({"sshAccess": ["198.51.100.0/24"]}, nodes={"minSize": 2, "maxSize": 2})
CONSOLE = f"-----BEGIN SSH HOST KEY KEYS-----\n{SSH_KEY}\n-----END SSH HOST KEY KEYS-----"
MERGE = "application/merge-patch+json"


@dataclass
class World:
    live: LiveCluster
    kube: Kube
    # What each machine answers over SSH.
    reports: dict[str, Report]
    member: str
    worker: str
    visited: set[str] = field(default_factory=set)
    consoles: set[str] = field(default_factory=set)

    def publish(self, name, **changes):
        text = replace(self.reports[name], **{"published_at": int(time.time()), **changes}).text()
        self.kube.patch(f"{NODES}/{name}", {"metadata": {"annotations": {ANNOTATION: text}}})

    def renew(self, name, **spec):
        change = {"spec": spec or objects.lease(name, "")["spec"]}
        self.kube.send("PATCH", f"{LEASES.format(NODE_LEASES)}/{name}", change, MERGE)

    def planner(self):
        return Planner(replace(self.live), Findings(), policy=Policy(replaces=False))

    def run(self):
        planner = self.planner()
        current = planner.next_round(is_first=True)
        planner.pin_keys()
        return current

    def pinned(self):
        return set(json.loads(self.live.cloud.store.get(layout.HOST_KEYS)))


@pytest.fixture(scope="module")
def kube():
    with api_server() as client:
        yield client


@pytest.fixture(scope="module")
def built(services, kube, tmp_path_factory):
    cloud, settings = services
    cloud.reset()
    account = Account(cloud, settings, tmp_path_factory.mktemp("visits"))
    account.prepare(TEXT)
    given = {"manifest_text": TEXT, "ssh_public_key": SSH_KEY, "work_dir": str(account.folder / "work")}
    account.settings = replace(settings, **given)
    nodes = account.apply(TEXT).nodes
    settings = replace(account.settings, cloud_only=False)
    live = open_cluster(require_plan(settings), settings, quiet)
    reports = {}
    for machine in sorted(live.machines(), key=lambda machine: machine.group.name):
        kube_env = nodes[machine.group.name]["kube_env"].encode()
        reports[machine.id] = report_of_files(kube_env, kube_env, b'{"state": "done"}', in_service=True)
        conditions = [*objects.node_conditions(), {"type": "NetworkUnavailable", "status": "False"}]
        node = kube.send("POST", NODES, {"metadata": {"name": machine.id}, "status": {"conditions": conditions}})
        kube.send("POST", LEASES.format(NODE_LEASES), objects.lease(machine.id, json.loads(node)["metadata"]["uid"]))
    return live, reports


@pytest.fixture
def world(built, kube, monkeypatch):
    live, reports = built
    world = World(live, kube, dict(reports), *list(reports)[:2])
    for name in reports:
        world.publish(name)
        world.renew(name)
    monkeypatch.setattr(Admin, "clients", lambda *_: [kube])
    monkeypatch.setattr(SshRunner, "look", lambda _, name: world.visited.add(name) or SshAnswer(world.reports[name]))
    monkeypatch.setattr(AwsCloud, "console_output", lambda _, machine: world.consoles.add(machine.id) or CONSOLE)
    return world


def test_with_nothing_to_do_only_a_run_that_can_store_a_new_machines_key_reads_its_console_once(world):
    assert world.planner().preview().outdated == []
    assert take_survey(world.live, Gaps()).nodes.keys() == world.reports.keys()
    assert world.consoles == set()
    assert world.run().outdated == []
    assert world.consoles == world.reports.keys()
    world.consoles.clear()
    world.run()
    assert world.consoles == world.visited == set()


def test_a_run_with_nothing_to_do_reads_only_a_few_consoles_and_the_next_runs_read_the_rest(world, monkeypatch):
    monkeypatch.setattr(hosts, "CONSOLES_AT_ONCE", 1)
    world.live.cloud.store.delete(layout.HOST_KEYS)
    for count in (1, 2, 3):
        current = world.run()
        assert (current.outdated, current.inventory.warnings, world.visited) == ([], [], set())
        assert len(world.consoles) == count
        assert world.pinned() == world.consoles


def test_a_run_with_a_step_pins_every_key_since_its_checks_may_visit_any_machine(world, monkeypatch):
    monkeypatch.setattr(hosts, "CONSOLES_AT_ONCE", 0)
    world.live.cloud.store.delete(layout.HOST_KEYS)
    world.reports[world.worker] = replace(world.reports[world.worker], runs="old", has="old")
    world.publish(world.worker)
    current = world.planner().next_round(is_first=True)
    assert world.pinned() == world.reports.keys()
    assert all(host["slipway_reachable"] for host in current.inventory.hosts.values())


@pytest.mark.parametrize(
    "published",
    [
        {"published_at": 0},
        {"published_at": int(time.time()) - 1000},
        {"problems": ["kubelet is not running"]},
        {"altered": ["/a"]},
        {"state": "running"},
        {"has": "another"},
        None,
    ],
)
def test_a_machine_whose_report_or_lease_is_in_doubt_is_visited_and_its_answer_counts(world, published):
    if published:
        world.publish(world.worker, **published)
    else:
        world.renew(world.worker, renewTime="2020-01-01T00:00:00.000000Z")
    world.reports[world.worker] = replace(world.reports[world.worker], problems=["kube-proxy keeps restarting"])
    (outdated,) = world.planner().preview().outdated
    assert (outdated.name, outdated.reasons) == (world.worker, ("kube-proxy keeps restarting",))
    assert world.visited == {world.worker}


def test_the_status_quotes_what_a_visit_finds(world):
    world.publish(world.worker, problems=["an old one"])
    world.reports[world.worker] = replace(world.reports[world.worker], problems=["a new one"])
    assert f"{world.worker} (nodes) says: a new one" in [p.text for p in take_survey(world.live, Gaps()).problems]
    assert world.visited == {world.worker}


def test_a_run_visits_the_machine_that_it_will_change_and_the_control_plane_but_a_preview_does_not(world):
    world.reports[world.worker] = replace(world.reports[world.worker], runs="old", has="old")
    world.publish(world.worker)
    (step,) = world.planner().preview().steps
    assert (step.remedy, world.visited) == ("update", set())
    assert world.planner().next_round(is_first=True).steps == [step]
    assert world.visited == {world.worker, world.member}


def test_a_member_is_visited_if_it_has_other_files_from_the_store(world):
    world.publish(world.member, handed="another")
    world.planner().next_round(is_first=True)
    assert world.visited == {world.member}


@pytest.mark.parametrize("most_nodes", [25, 0])
def test_no_critical_pod_that_is_not_ready_is_missed_in_any_namespace(kube, monkeypatch, most_nodes):
    monkeypatch.setattr(critical_pods, "MOST_NODES", most_nodes)
    gate = {"readinessGates": [{"conditionType": "example.com/gate"}]}
    cases = {"well": ("a", {}), "down": ("b", {}), "unplaced": ("", {}), "gated": ("c", gate)}
    for namespace in ("default", "kube-system"):
        for name, (node, more) in cases.items():
            path = f"/api/v1/namespaces/{namespace}/pods"
            if kube.get(f"{path}/{name}"):
                continue
            spec = {"containers": [{"name": "a", "image": "a"}], "priorityClassName": "system-node-critical", **more}
            pod = json.loads(kube.send("POST", path, {"metadata": {"name": name}, "spec": {**spec, "nodeName": node}}))
            status = objects.running_pod(pod, "10.0.0.1", "10.1.0.1")
            if name == "gated":
                status["status"]["conditions"][-1]["status"] = "False"
            if name in ("well", "gated"):
                kube.patch(f"{path}/{name}/status", status)
    read = list(critical_pods.critical_pods(kube))
    unwell = sorted(pod["metadata"]["name"] for pod in read if pod_problem(pod))
    assert unwell == sorted(["down", "gated", "unplaced"] * 2)
    assert len(read) == (7 if most_nodes else 8)
