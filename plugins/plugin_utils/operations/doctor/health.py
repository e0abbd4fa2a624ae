"""The health verdict, as the doctor's findings. It tries no write: stale leases show that none succeeds."""

from contextlib import suppress
from dataclasses import replace

from ....module_utils.common.errors import SlipwayError
from ...access.live_cluster import open_cluster
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say, TimedOutError
from ...model.plan import Plan
from ..validate.expiry import expiring_leaves
from ..validate.health import NO_ANSWER, Problem, Scope, Validation

# Long enough to see a lease move whose holder's clock is off.
SECONDS = 15
# The API gives these to a caller who is simply not in its network.
_FROM_OUTSIDE = ("name: it does not resolve", "connection: timed out")


def judge_health(plan: Plan, settings: Settings, findings: Findings, say: Say) -> None:
    try:
        live = open_cluster(plan, replace(settings, timeout=SECONDS), say)
        admin = live.admin
        validation = Validation(live, Scope(writes=False), live.ssh())
    except SlipwayError as error:
        # The doctor also sees kOps' clusters, and serves those who may not read the keys.
        say(f"The paths were examined, and not the cluster's health: {error}")
        return
    problems: list[Problem] = []

    def outstanding() -> list[str]:
        problems[:] = validation.look()
        return [problem.text for problem in problems if not _is_out_of_reach(problem)]

    with suppress(TimedOutError):
        live.wait("the cluster", outstanding)
    for problem in problems:
        if _is_out_of_reach(problem):
            message = f"Only what SSH tells of the cluster's health is known: {problem.text}"
            findings.warning("health-unknown", "", message)
        else:
            findings.error("unhealthy", problem.subject, problem.text)
    for warning in validation.warnings:
        findings.warning("health", "", warning)
    with suppress(SlipwayError):
        if validation.nodes:
            for warning in expiring_leaves(admin):
                findings.warning("expiry", "", warning)


def _is_out_of_reach(problem: Problem) -> bool:
    return problem.text.startswith(NO_ANSWER) and any(words in problem.text for words in _FROM_OUTSIDE)
