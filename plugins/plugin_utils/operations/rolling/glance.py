"""Signs of harm, read just before each drain. This costs a few small calls, however large the cluster is."""

from collections.abc import Callable, Collection
from functools import partial

from ....module_utils.common.kube import Kube
from ...access.drain import NODES, ask_any
from ...access.leases import try_a_write
from ...access.ssh_commands import published_report
from ...core.waiting import each
from ..validate.critical_pods import critical_among
from ..validate.health import pod_problems
from .service import Service


def signs_of_harm(service: Service, serving: Collection[str], control_plane: Collection[str]) -> set[str]:
    """Look at the machines that are counted on, and at the critical pods that have yet to start."""

    def in_cloud() -> list[str]:
        return [f"{name} no longer runs" for name in service.replacer.fallen(serving)]

    def of_nodes(kube: Kube) -> list[str]:
        states = {row["Name"]: row["Status"].split(",") for row in kube.rows(NODES)}
        return [f"{name} is not Ready" for name in serving if "Ready" not in states.get(name, ())]

    def of_control_plane(kube: Kube) -> list[str]:
        try_a_write(kube)
        reports = {name: published_report(kube.get(f"{NODES}/{name}")) for name in control_plane if name in serving}
        return [f"{name}: {text}" for name, report in reports.items() if report for text in report.problems]

    def of_pods(kube: Kube) -> list[str]:
        problems = pod_problems(critical_among(kube, "status.phase=Pending"))
        return [problem.text for problem in problems if not problem.node or problem.node in serving]

    questions = (of_nodes, of_control_plane, of_pods)
    looks: list[Callable[[], list[str]]] = [
        in_cloud,
        *(partial(ask_any, service.clients, question) for question in questions),
    ]
    return {sign for signs in each(lambda look: look(), looks) for sign in signs}
