"""Whether the cluster is usable: every group at size, every node Ready, the system's pods running."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from ...module_utils.addons.record import APPLIED, Record
from ...module_utils.errors import SlipwayError
from ...module_utils.kube import Kube, Object, condition, is_ready
from ..clouds import Machine
from ..manifest.spec import Role
from ..model.cluster_objects import DNS_DEPLOYMENT, NAMESPACE
from ..model.plan import Plan
from ..waiting import Say, TimedOutError, wait_for
from .admin import Admin

CRITICAL = ("system-cluster-critical", "system-node-critical")
UNINITIALISED = "node.cloudprovider.kubernetes.io/uninitialized"
LEASE_PATIENCE = timedelta(seconds=60)
LOG_LINES, LOGS_SHOWN = 15, 3


@dataclass(frozen=True)
class Scope:
    """What counts. In the middle of a change, not all of the manifest can be expected to hold."""

    # Machines that may be unwell, together with their pods and with pods that have nowhere else to go.
    excused: Collection[str] = ()
    addons: bool = True
    sizes: bool = True


WHOLE = Scope()


class Validation:
    def __init__(self, admin: Admin, plan: Plan, seconds: int, scope: Scope = WHOLE) -> None:
        self._scope = scope
        self._cloud, self._plan, self._seconds = admin.cloud, plan, seconds
        self._clients = admin.clients(timedelta(seconds=seconds, minutes=10))
        self._machines: list[Machine] = []
        self._nodes: dict[str, Object] = {}

    def wait(self, say: Say) -> list[dict[str, str]]:
        """Return the nodes."""
        try:
            wait_for("the cluster", self.problems, self._seconds, say)
        except TimedOutError as error:
            raise SlipwayError("\n".join([str(error), *self._logs()])) from None
        return [
            {"name": machine.id, "role": str(machine.group.role), "group": machine.group.name, "zone": machine.zone}
            for machine in self._machines
        ]

    def problems(self) -> list[str]:
        machines = self._cloud.machines(self._plan)
        problems = self._cloud.shortfalls(self._plan, machines) if self._scope.sizes else []
        self._machines = [machine for machine in machines if machine.group.role != Role.BASTION]
        failures = []
        for kube in self._clients:
            try:
                return problems + self._inside(kube)
            except SlipwayError as error:
                failures.append(f"no answer from the API: {error}")
        return problems + failures

    def _inside(self, kube: Kube) -> list[str]:
        self._nodes = {node["metadata"]["name"]: node for node in kube.items("/api/v1/nodes")}
        excused = {*self._scope.excused} & {*self._nodes, *(machine.id for machine in self._machines)}
        found = ((machine, self._node_problem(machine)) for machine in self._machines if machine.id not in excused)
        problems = [f"{machine.id} ({machine.group.name}) {problem}" for machine, problem in found if problem]
        problems += leaderless(kube)
        problems += self._addon_problems(kube) if self._scope.addons else []
        # With `cni: {}`, nothing is Ready and no pod runs until the user has added a network plugin.
        if self._plan.cluster.network.plugin == "cni":
            return problems
        for pod in kube.items("/api/v1/pods"):
            if excused and pod["spec"].get("nodeName", "") in (*excused, ""):
                continue
            if pod["spec"].get("priorityClassName") in CRITICAL and (problem := pod_problem(pod)):
                problems.append(f"pod {pod['metadata']['namespace']}/{pod['metadata']['name']} {problem}")
        dns = kube.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{DNS_DEPLOYMENT}")
        if not (problems or excused) and (
            dns is None or dns["status"].get("readyReplicas", 0) < dns["spec"]["replicas"]
        ):
            problems.append("CoreDNS does not have all its pods")
        return problems

    def _addon_problems(self, kube: Kube) -> list[str]:
        entries = Record(kube).entries
        lacking = {"state": "not installed", "message": "no member has applied it yet"}
        wanted = {addon.name: entries.get(addon.name, lacking) for addon in self._plan.addons if addon.is_installed}
        return [
            f"the add-on {name} is {entry['state']}: {entry['message']}"
            for name, entry in wanted.items()
            if entry["state"] != APPLIED
        ]

    def _node_problem(self, machine: Machine) -> str:
        node = self._nodes.get(machine.id)
        if machine.state != "running":
            return f"is {machine.state}"
        if node is None:
            return "has not joined"
        if self._plan.cluster.network.plugin == "cni":
            return ""
        if not is_ready(node):
            return f"is not Ready: {condition(node, 'Ready').get('message', '')}"
        if any(taint["key"] == UNINITIALISED for taint in node["spec"].get("taints", [])):
            return "waits for the cloud controller manager"
        network = condition(node, "NetworkUnavailable")
        # Not every plugin reports this.
        unavailable = network.get("status", "True" if self._plan.cluster.network.has_pod_routes else "False")
        return "" if unavailable == "False" else f"has no pod route: {network.get('message', 'not yet')}"

    def _logs(self) -> list[str]:
        """nodeup also writes to the console, which needs no SSH."""
        lines = []
        absent = [machine for machine in self._machines if machine.id not in self._nodes]
        for machine in sorted(absent, key=lambda machine: machine.group.role)[:LOGS_SHOWN]:
            log = [line.strip() for line in self._cloud.console_output(machine).splitlines() if "nodeup" in line]
            lines += [
                f"The end of nodeup's log on {machine.id}:",
                *(f"  {line}" for line in log[-LOG_LINES:] or ["(empty)"]),
            ]
        return lines


def leaderless(kube: Kube) -> list[str]:
    """These run as units, not pods, so their leases tell whether they work. The cluster's own clocks are compared."""
    leases = kube.items("/apis/coordination.k8s.io/v1/leases")
    renewed = {
        (lease["metadata"]["namespace"], lease["metadata"]["name"]): datetime.fromisoformat(lease["spec"]["renewTime"])
        for lease in leases
        if lease["spec"].get("renewTime") and lease["metadata"]["namespace"] in (NAMESPACE, "kube-node-lease")
    }
    return [
        f"no {name} is at work"
        for name in ("kube-controller-manager", "kube-scheduler")
        if (NAMESPACE, name) in renewed and max(renewed.values()) - renewed[NAMESPACE, name] > LEASE_PATIENCE
    ]


def pod_problem(pod: Object) -> str:
    status = pod["status"]
    if status.get("phase") in ("Succeeded", "Failed") or "deletionTimestamp" in pod["metadata"] or is_ready(pod):
        return ""
    waiting = (container["state"].get("waiting", {}) for container in status.get("containerStatuses", []))
    reasons = [state.get("message") or state["reason"] for state in waiting if state.get("reason")]
    reason = next(iter(reasons), None) or condition(pod, "PodScheduled").get("message")
    return f"is not ready: {reason}" if reason else "is not ready"
