"""The end of a run whose round has found nothing to do. As tasks of their own, these would read everything again."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...access.vouching import is_settled
from ...core.waiting import Say, TimedOutError, wait_for
from ..kubeconfig.export import export_kubeconfig
from ..validate.closing import authority_warnings, closing_line, closing_warnings
from ..validate.health import Scope, Validation
from .fleet import ObservedMachine
from .rounds import Round

LAST_TASKS = ("kubeconfig", "validate")
# The pods of a machine that has just joined may be a moment behind it.
SETTLING_SECONDS = 10
SETTLING_PAUSE = 0.25


def end_idle_run(
    live: LiveCluster, current: Round, tasks: Collection[str], warn: Say, *, is_first: bool
) -> dict[str, Any]:
    """Return the result's keys. A cluster that is not healthy very soon is left to the later tasks."""
    if "validate" not in tasks:
        return {}
    # After a change, no machine is taken at its Node's word.
    doubted = [node for node in current.review.observed if not (is_first and node.is_spared)]
    scope = Scope(probed=[node.name for node in doubted if not _has_just_answered_well(node)])
    validation = Validation(live, scope, SshRunner(current.inventory))
    if validation.look() and (is_first or not _settles(validation, live.say)):
        return {}
    result: dict[str, Any] = {"validated": True}
    if "kubeconfig" in tasks:
        exported = export_kubeconfig(live, warn, check=False)
        result |= {"changed": exported.changed, "kubeconfig": asdict(exported)}
    for warning in (*authority_warnings(live), *closing_warnings(live, validation)):
        warn(warning)
    live.say(closing_line(live, validation))
    return result


def _has_just_answered_well(node: ObservedMachine) -> bool:
    """Whether this round, which has changed nothing, has got a report by SSH with nothing to tell."""
    report = node.report
    if report is None or not node.has_ssh or node.is_spared or node.ssh_problem:
        return False
    return is_settled(report) and not report.warnings


def _settles(validation: Validation, say: Say) -> bool:
    try:
        wait_for("the cluster", validation.problems, SETTLING_SECONDS, say, SETTLING_PAUSE)
    except TimedOutError:
        return False
    return True
