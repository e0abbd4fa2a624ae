"""Whether a relay's new machine has joined, needs its role, or has failed."""

from dataclasses import dataclass

from ....module_utils.common.contract.report import Report
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube
from ...access.drain import NODES, ask_any
from ...access.hosts import HostFinder
from ...access.ssh_commands import published_report
from ...model.checks import must_be_pushed
from ...provider.machine import Machine
from ..validate.critical_pods import critical_among
from ..validate.health import node_problem, pod_problems
from ..validate.joins import NOT_JOINED, SAYS, Tracer
from ..validate.signs import USER_DATA
from .roster import Roster
from .service import Service

# Until a machine has a Node, only its console tells of a failure.
CONSOLE_SECONDS = 15
# nodeup starts again after a failure, and may get further.
RECOVERY_SECONDS = 45


@dataclass(frozen=True)
class Joining:
    problem: str
    report: Report | None = None


def look_at(service: Service, machine: Machine) -> Joining:
    """Hold one machine to what the health verdict asks of each."""
    cluster = service.live.cluster

    def look(kube: Kube) -> Joining:
        node = kube.get(f"{NODES}/{machine.id}") if machine.state == "running" else None
        report = published_report(node)
        if problem := node_problem(cluster, machine, node):
            return Joining(problem, report)
        if report and report.problems:
            return Joining(SAYS + report.problems[0], report)
        # With `cni: {}`, no pod runs until the user has added a network plugin.
        critical = () if cluster.network.plugin == "cni" else critical_among(kube, f"spec.nodeName={machine.id}")
        pods = pod_problems(critical)
        return Joining(f"has joined, but {pods[0].text}" if pods else "", report)

    try:
        return ask_any(service.clients, look)
    except SlipwayError as error:
        return Joining(f"is not known to have joined: {error}")


class Joins:
    def __init__(self, roster: Roster, finder: HostFinder) -> None:
        self._roster = roster
        self._finder = finder
        # By machine: when its console was last read, and since when that has shown a failure.
        self._read_at: dict[str, float] = {}
        self._failed_at: dict[str, float] = {}

    def why_not_joined(self, machine: Machine) -> str:
        """A machine gets its role only if it cannot join alone, has not managed to, or the user's tasks follow."""
        roster = self._roster
        state = roster.state
        live = roster.live
        joining = look_at(roster.service, machine)
        report = joining.report
        self._follow_console(machine, joining.problem)
        if machine.id in state.visited or machine.state != "running":
            return joining.problem
        has_finished = machine.id in self._failed_at or bool(report and (report.in_service or report.state == "failed"))
        is_late = roster.now - state.flights[machine.id]["since"] > live.timeout / 2
        is_pushed = machine.group.reads_store or must_be_pushed(live.cluster, machine.group, live.settings)
        is_right = report is not None and report.runs == roster.notes.wanted[machine.group.name]
        needs_role = is_pushed or ((not is_right or live.settings.after_return) if has_finished else is_late)
        if needs_role and self._finder.is_for_roles(machine) and roster.notes.may_change(machine):
            state.due.append(machine.id)
            return joining.problem or "awaits its role"
        return joining.problem or ("" if has_finished or is_late else "has not reported its config")

    def is_hopeless(self, name: str) -> bool:
        has_failed_for = self._read_at[name] - self._failed_at[name] if name in self._failed_at else 0
        return has_failed_for >= RECOVERY_SECONDS and name not in self._roster.state.due

    def _follow_console(self, machine: Machine, problem: str) -> None:
        live = self._roster.live
        now = self._roster.now
        if problem != NOT_JOINED:
            self._failed_at.pop(machine.id, None)
        elif now - self._read_at.setdefault(machine.id, now) >= CONSOLE_SECONDS:
            self._read_at[machine.id] = now
            (standing,) = Tracer(live.cloud, live.plan).trace([machine], {machine.id: problem})
            # cloud-init may complain of one part of the user-data, and start nodeup all the same.
            if standing.is_final and standing.is_traced and standing.fix != USER_DATA:
                self._failed_at.setdefault(machine.id, now)
            else:
                self._failed_at.pop(machine.id, None)
