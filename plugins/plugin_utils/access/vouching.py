"""Which machines need no visit, since the report on their Node is good and can be believed."""

from datetime import datetime
from functools import partial

from ...module_utils.common.contract.report import REPUBLISH_SECONDS, Report
from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.kube import Kube, Object, is_ready
from ..core import ports
from ..core.reading import once
from ..core.waiting import each
from ..manifest.spec import Cluster
from ..provider.machine import Machine
from .drain import NODES
from .leases import Leases
from .ssh_commands import published_report

STALE_SECONDS = REPUBLISH_SECONDS * 1.5


def vouched_for(kube: Kube, cluster: Cluster, machines: list[Machine], nodes: dict[str, Object]) -> set[str]:
    """A machine corrects its report within seconds. So it is believed if it is seen to be able to."""
    renewals = Leases().held(kube)
    # With `cni: {}`, no node is Ready until the user has added a network plugin.
    needs_ready = cluster.network.plugin != "cni"
    names = set()
    for machine in machines:
        node = nodes.get(machine.id)
        if node and machine.id in renewals and (is_ready(node) or not needs_ready):
            report = published_report(node)
            if report and _is_good(report) and _is_recent(report, node, renewals[machine.id]):
                names.add(machine.id)
    # These report through their own API server, and a lease outlasts that by 40 s. An only one has just answered.
    servers = [machine.id for machine in machines if machine.group.reads_store]
    asked = [name for name in servers if name in names and len(servers) > 1]
    answers = each(lambda name: once((kube.server.url, name), partial(_serves, kube, name)), asked)
    return names - {name for name, serves in zip(asked, answers, strict=True) if not serves}


def is_settled(report: Report) -> bool:
    """Whether nodeup has ended well, and the machine serves with no problem."""
    return report.in_service and report.state == "done" and not report.problems


def _is_good(report: Report) -> bool:
    return is_settled(report) and report.has == report.runs and not (report.altered or report.sshd)


def _is_recent(report: Report, node: Object, renewal: datetime) -> bool:
    """Both times are by the machine's own clock. A report of 0.2.0's nodeup has none."""
    is_of_this_boot = report.boot_id == node.get("status", {}).get("nodeInfo", {}).get("bootID", "")
    return is_of_this_boot and abs(renewal.timestamp() - report.published_at) < STALE_SECONDS


def _serves(kube: Kube, name: str) -> bool:
    """Have the API ask that node's API server whether it is ready, which includes its etcd."""
    try:
        kube.send("GET", f"{NODES}/https:{name}:{ports.API}/proxy/readyz")
    except SlipwayError:
        return False
    return True
