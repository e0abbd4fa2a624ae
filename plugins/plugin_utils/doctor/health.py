"""The health verdict, as the doctor's findings. It tries no write: stale leases show that none succeeds."""

from __future__ import annotations

from contextlib import suppress

from ...module_utils.errors import SlipwayError
from ..cluster.admin import Admin
from ..cluster.validation import NO_ANSWER, Problem, Scope, Validation
from ..cluster.visits import visitor_of
from ..manifest.findings import Findings
from ..model.plan import Plan
from ..rotation.expiry import expiring_leaves
from ..settings import Settings
from ..waiting import Say, TimedOutError, wait_for

# Long enough to see a lease move whose holder's clock is off.
SECONDS = 15
# The API gives these to a caller who is simply not in its network.
_FROM_OUTSIDE = ("name: it does not resolve", "connection: timed out")


def judge_health(plan: Plan, settings: Settings, findings: Findings, say: Say) -> None:
    try:
        admin = Admin(plan, settings)
        validation = Validation(admin, plan, SECONDS, Scope(writes=False), visitor_of(plan, settings, admin.cloud))
    except SlipwayError as error:
        # The doctor also sees kOps' clusters, and serves those who may not read the keys.
        say(f"The paths were examined, and not the cluster's health: {error}")
        return
    problems: list[Problem] = []

    def outstanding() -> list[str]:
        problems[:] = validation.look()
        return [problem.text for problem in problems if not _is_out_of_reach(problem)]

    with suppress(TimedOutError):
        wait_for("the cluster", outstanding, SECONDS, say)
    for problem in problems:
        if _is_out_of_reach(problem):
            findings.warning(
                "health-unknown", "", f"Only what SSH tells of the cluster's health is known: {problem.text}"
            )
        else:
            findings.error("unhealthy", problem.subject, problem.text)
    for warning in validation.warnings:
        findings.warning("health", "", warning)
    with suppress(SlipwayError):
        for warning in expiring_leaves(admin) if validation.nodes else ():
            findings.warning("expiry", "", warning)


def _is_out_of_reach(problem: Problem) -> bool:
    return problem.text.startswith(NO_ANSWER) and any(words in problem.text for words in _FROM_OUTSIDE)
