"""The one step that needs no role, for a playbook that calls apply by itself."""

from ...access.live_cluster import open_cluster
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say
from ...state.lock.lock import OpenLock
from ..apply.apply import Outcome
from .policy import Policy
from .rounds import Planner
from .stepping import Stepper
from .steps import Remedy


def remove_surplus(outcome: Outcome, settings: Settings, say: Say, open_lock: OpenLock) -> None:
    """Drain and end the machines that their groups have too many."""
    live = open_cluster(outcome.plan, settings, say)
    open_lock(live.admin.cloud.store).take()
    planner = Planner(live, Findings(), policy=Policy(replaces=False))
    for step in planner.preview(outcome).steps:
        if step.remedy == Remedy.REMOVE:
            say(f"  {step}")
            stepper = Stepper(live, step, planner.notes)
            stepper.begin()
            stepper.finish({})
