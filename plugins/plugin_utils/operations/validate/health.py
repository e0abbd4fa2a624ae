"""The one health verdict: whether the cluster works now, and if not, why."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta

from ....module_utils.common.contract.core_dns import DNS_DEPLOYMENT
from ....module_utils.common.contract.report import Report
from ....module_utils.common.contract.standing import why_not_ready
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, KubeError, Object, condition, has_ended, is_ready
from ....module_utils.node.addons.record import APPLIED, InstallRecord
from ...access.drain import nodes_of
from ...access.leases import LEADERS, Leases, try_a_write
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner, published_report
from ...core.waiting import TimedOutError, each
from ...manifest.spec import Cluster, Role
from ...model.cluster_objects import NAMESPACE
from ...provider.machine import Machine
from .critical_pods import critical_pods
from .joins import NOT_JOINED, SAYS, Tracer, in_turn

PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
# Beyond these, a machine's report is read from its Node, where it can be a minute old.
MOST_SSH_PROBES = 50

# What a problem can be about, besides a machine or a group. No name of either has a space.
THE_API = "the API"
THE_LEADERS = "the leaders"
THE_PODS = "the pods"
THE_ADDONS = "the add-ons"
NO_ANSWER = "no answer from the API"


@dataclass(frozen=True)
class Problem:
    subject: str
    text: str
    # For a pod, its node.
    node: str = ""


@dataclass(frozen=True)
class Scope:
    """What counts. In the middle of a change, not all of the manifest can be expected to hold."""

    # The subjects that may be unwell. With a machine go its pods, and pods that have nowhere else to go.
    excused: Collection[str] = ()
    addons: bool = True
    sizes: bool = True
    # If given, every other machine is excused, such as one that the cloud has only just started.
    only: Collection[str] | None = None
    # If given, only these are asked over SSH when nothing seems wrong.
    probed: Collection[str] | None = None
    writes: bool = True
    # Whether a critical pod must have a node, even though machines are excused.
    placed: bool = False


WHOLE = Scope()


class Validation:
    def __init__(self, live: LiveCluster, scope: Scope = WHOLE, ssh: SshRunner | None = None) -> None:
        self.scope = scope
        self._live = live
        self._ssh = ssh
        self._clients = live.admin.clients(timedelta(seconds=live.timeout, minutes=10))
        self._leases = Leases()
        # As the last look has found them.
        self.machines: list[Machine] = []
        self.nodes: dict[str, Object] = {}
        self.warnings: list[str] = []
        self._problems: list[Problem] = []
        # Those of them that no machine has reported itself.
        self._seen: list[Problem] = []
        # Why the API has not answered. Empty if it has.
        self.no_answer = ""
        # Why SSH has failed, by machine. Each failure may take seconds, so it is not tried again.
        self.unreachable: dict[str, str] = {}

    def wait(self) -> list[dict[str, str]]:
        """Wait until there is no problem, and return the nodes."""
        try:
            self._live.wait("the cluster", self.problems)
        except TimedOutError as error:
            raise TimedOutError("\n".join([str(error), *self.explanations()])) from None
        return [
            {"name": machine.id, "role": str(machine.group.role), "group": machine.group.name, "zone": machine.zone}
            for machine in self.machines
        ]

    def problems(self) -> list[str]:
        return [problem.text for problem in self.look()]

    def look(self) -> list[Problem]:
        machines = self._live.machines()
        shortfalls = self._live.shortfalls(machines) if self.scope.sizes else []
        self.machines = [machine for machine in machines if machine.group.role != Role.BASTION]
        problems = [Problem(shortfall.group.name, shortfall.text) for shortfall in shortfalls]
        problems += self._through_any_client()
        self._seen = [problem for problem in problems if problem.subject not in self.scope.excused]
        return self._with_reports()

    def visit(self, ssh: SshRunner, names: Collection[str]) -> list[Problem]:
        """Return the problems of the last look, now that SSH may ask these machines and those that seem unwell."""
        self._ssh = ssh
        self.scope = replace(self.scope, probed=names)
        return self._with_reports()

    def _with_reports(self) -> list[Problem]:
        self._problems = [*self._seen, *self._reported(self._seen)]
        return list(self._problems)

    def _counts(self, name: str) -> bool:
        return name not in self.scope.excused and (self.scope.only is None or name in self.scope.only)

    def _through_any_client(self) -> list[Problem]:
        failures = []
        self.no_answer = ""
        for kube in self._clients:
            try:
                return self._inside(kube)
            except SlipwayError as error:
                failures.append(Problem(THE_API, f"{NO_ANSWER}: {error}"))
        self.nodes = {}
        self.no_answer = failures[0].text
        stopped = [machine for machine in self.machines if machine.state != "running" and self._counts(machine.id)]
        return [*failures, *(_about(machine, f"is {machine.state}") for machine in stopped)]

    def _inside(self, kube: Kube) -> list[Problem]:
        self.nodes = nodes_of(kube)
        problems = self._write_problems(kube) if self.scope.writes else []
        expired = self._leases.expired(kube)
        for name in LEADERS:
            if name in expired:
                problems.append(Problem(THE_LEADERS, f"no {name} is at work: its lease is {expired[name]} s old"))
        for machine in self.machines:
            if not self._counts(machine.id):
                continue
            if problem := node_problem(self._live.cluster, machine, self.nodes.get(machine.id)):
                problems.append(_about(machine, problem))
            elif machine.id in expired:
                problems.append(_about(machine, f"has not renewed its lease for {expired[machine.id]} s"))
        if self.scope.addons:
            problems += [Problem(THE_ADDONS, text) for text in self._addon_problems(kube)]
            problems += self._pool_problems()
        # With `cni: {}`, nothing is Ready and no pod runs until the user has added a network plugin.
        if self._live.cluster.network.plugin != "cni":
            problems += self._pod_problems(kube, are_alone=not problems)
        return problems

    def _write_problems(self, kube: Kube) -> list[Problem]:
        try:
            try_a_write(kube)
        except KubeError as error:
            return [Problem(THE_API, f"the API takes no write: {error.reason}")]
        return []

    def _pod_problems(self, kube: Kube, *, are_alone: bool) -> list[Problem]:
        live = {machine.id for machine in self.machines}
        excused = {name for name in {*self.nodes, *live} if not self._counts(name)}
        if self.scope.only is not None:
            excused |= set(self.scope.only) - live
        if excused and not self.scope.placed:
            excused.add("")
        problems = [problem for problem in pod_problems(critical_pods(kube)) if problem.node not in excused]
        if problems or excused or not are_alone:
            return problems
        dns = kube.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments/{DNS_DEPLOYMENT}")
        is_whole = dns is not None and dns["status"].get("readyReplicas", 0) >= dns["spec"]["replicas"]
        return [] if is_whole else [Problem(THE_PODS, "CoreDNS does not have all its pods")]

    def _reported(self, others: list[Problem]) -> list[Problem]:
        """Return what the machines say of their own units, disks and etcd."""
        machines = [machine for machine in self.machines if machine.state == "running" and self._counts(machine.id)]
        reports = {machine.id: published_report(self.nodes.get(machine.id)) for machine in machines}
        subjects = {problem.subject for problem in others}
        subjects |= {name for name, report in reports.items() if report and report.problems}
        if subjects & {THE_API, THE_LEADERS}:
            subjects |= {machine.id for machine in machines if machine.group.reads_store}
        elif not others:
            subjects |= set(reports if self.scope.probed is None else self.scope.probed)
        control_plane_first = sorted(in_turn(machines), key=lambda machine: not machine.group.reads_store)
        asked = [machine.id for machine in control_plane_first if machine.id in subjects][:MOST_SSH_PROBES]
        for name, report in zip(asked, each(self._report_by_ssh, asked), strict=True):
            reports[name] = report or reports[name]
        problems = []
        self.warnings = []
        for machine in machines:
            report = reports[machine.id] or Report()
            problems += [_about(machine, SAYS + text) for text in report.problems if report.in_service]
            warnings = [*report.warnings, *pressures(self.nodes.get(machine.id, {}))]
            if report.state == "failed":
                warnings.append(report.message)
            self.warnings += [_about(machine, SAYS + text).text for text in warnings]
        return problems

    def _report_by_ssh(self, name: str) -> Report | None:
        if self._ssh is None or not self._ssh.reaches(name) or name in self.unreachable:
            return None
        try:
            return self._ssh.look(name).report
        except SlipwayError as error:
            self.unreachable[name] = str(error)
            return None

    def _addon_problems(self, kube: Kube) -> list[str]:
        entries = InstallRecord(kube).entries
        lacking = {"state": "not installed", "message": "no control-plane node has applied it yet"}
        plan = self._live.plan
        if any(addon.is_installed and addon.name not in entries for addon in plan.addons):
            plan = self._live.cloud.plan_in_effect(plan)
        wanted = {addon.name: entries.get(addon.name, lacking) for addon in plan.addons if addon.is_installed}
        return [
            f"the add-on {name} is {entry['state']}: {entry['message']}"
            for name, entry in wanted.items()
            if entry["state"] != APPLIED
        ]

    def _pool_problems(self) -> list[Problem]:
        """The sizes of Karpenter's groups count with the add-ons, since it is one."""
        counts = Counter(machine.group.name for machine in self.machines)
        return [
            Problem(group.name, f"Karpenter has launched {counts[group.name]} of {group.min_size} for {group.name}")
            for group in self._live.cluster.groups
            if group.node_pool and counts[group.name] < group.min_size
        ]

    def explanations(self) -> list[str]:
        """Say how far the machines have got that the last look has blamed, or that it could not ask the API about."""
        problems = of_machines(self._problems, self.machines)
        suspects = [m for m in self.machines if m.id in problems or (self.no_answer and self._counts(m.id))]
        return Tracer(self._live.cloud, self._live.plan, self._ssh).explain(suspects, problems)


def node_problem(cluster: Cluster, machine: Machine, node: Object | None) -> str:
    if machine.state != "running":
        return f"is {machine.state}"
    if node is None:
        return NOT_JOINED
    if cluster.network.plugin == "cni":
        return ""
    return why_not_ready(node, has_pod_routes=cluster.network.has_pod_routes)


def pod_problems(pods: Iterable[Object]) -> list[Problem]:
    problems = []
    for pod in pods:
        if problem := pod_problem(pod):
            text = f"pod {pod['metadata']['namespace']}/{pod['metadata']['name']} {problem}"
            problems.append(Problem(THE_PODS, text, pod["spec"].get("nodeName", "")))
    return problems


def of_machines(problems: list[Problem], machines: list[Machine]) -> dict[str, str]:
    """Return each machine's problem without its name. What it reports itself comes last, and is the most exact."""
    prefixes = {machine.id: _about(machine, "").text for machine in machines}
    found: dict[str, str] = {}
    for problem in problems:
        if problem.subject in prefixes and not found.get(problem.subject, "").startswith(SAYS):
            found[problem.subject] = problem.text.removeprefix(prefixes[problem.subject])
    return found


def _about(machine: Machine, text: str) -> Problem:
    return Problem(machine.id, f"{machine.id} ({machine.group.name}) {text}")


def pressures(node: Object) -> list[str]:
    """Return what a node is short of. Its kubelet then evicts pods and the shortage ends, so this is only a warning."""
    states = (condition(node, kind) for kind in PRESSURES)
    return [str(state.get("message") or state["type"]) for state in states if state.get("status") == "True"]


def pod_problem(pod: Object) -> str:
    if has_ended(pod) or "deletionTimestamp" in pod["metadata"] or is_ready(pod):
        return ""
    waiting = (container["state"].get("waiting", {}) for container in pod["status"].get("containerStatuses", []))
    reasons = [state.get("message") or state["reason"] for state in waiting if state.get("reason")]
    reason = next(iter(reasons), None) or condition(pod, "PodScheduled").get("message")
    return f"is not ready: {reason}" if reason else "is not ready"
