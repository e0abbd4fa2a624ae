"""Driving a relay with no hosts."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import ANNOTATION, Report
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.drain import NODES
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.live_cluster import open_cluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import relay
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.notes import Notes
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.rounds import Planner
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling.user_tasks import UserTasks
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import NoLock

from support.api_server import api_server

DNS = "/apis/apps/v1/namespaces/kube-system/deployments"


@contextmanager
def healthy_api():
    """Yield an API server that passes the health verdict once every machine has joined."""
    with api_server() as kube:
        labels = {"app": "dns"}
        pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
        spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
        kube.send("POST", DNS, {"metadata": {"name": "coredns"}, "spec": spec})
        yield kube


def join(kube, name, runs):
    report = Report(runs=runs, has=runs, state="done", in_service=True)
    conditions = [{"type": "Ready", "status": "True"}, {"type": "NetworkUnavailable", "status": "False"}]
    metadata = {"name": name, "annotations": {ANNOTATION: report.text()}}
    kube.send("POST", NODES, {"metadata": metadata, "status": {"conditions": conditions}})


@dataclass
class Run:
    """It takes turns as the playbook does."""

    settings: Settings
    text: str
    more: dict
    notes: Notes = field(default_factory=Notes)
    said: list = field(default_factory=list)

    def live(self):
        given = {"manifest_text": self.text, "cloud_only": False, "timeout": 60, **self.more}
        settings = replace(self.settings, **given)
        return open_cluster(require_plan(settings), settings, self.said.append)

    def steps(self):
        return Planner(self.live(), Findings(), self.notes).next_round(is_first=True).steps

    def turn(self, step, failure=None):
        tasks = UserTasks(self.live(), self.notes)
        events = [("before", node["name"]) for node in tasks.prepare(step)]
        due = relay.begin_turn(self.live(), step, self.notes, NoLock())
        events += [("role", name) for name in due]
        relay.finish_turn(self.live(), step, self.notes, NoLock(), dict.fromkeys(due, failure))
        for node in tasks.returned() if self.notes.offered or not self.notes.relay else ():
            tasks.tick_off(node)
            events.append(("after", node["former"]))
        return events

    def to_the_end(self):
        (step,) = self.steps()
        events = self.turn(step)
        while self.notes.relay:
            events += self.turn(step)
        return events
