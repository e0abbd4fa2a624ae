"""The one step that needs no role, for a playbook that calls apply by itself."""

from collections.abc import Callable

from ....module_utils.common.store.base import Store
from ...access.admin import Admin
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say
from ...state.lock.lock import Lock
from ..apply.apply import Outcome
from .policy import Policy
from .rounds import Planner
from .stepping import Stepper
from .steps import Remedy


def remove_surplus(outcome: Outcome, settings: Settings, say: Say, open_lock: Callable[[Store], Lock]) -> None:
    """Drain and end the machines that their groups have too many."""
    admin = Admin(outcome.plan, settings)
    open_lock(admin.cloud.store).take()
    planner = Planner(admin.cloud, outcome.plan, settings, Findings(), say, policy=Policy(replaces=False))
    for step in planner.preview(outcome).steps:
        if step.remedy == Remedy.REMOVE:
            say(f"  {step}")
            stepper = Stepper(admin, outcome.plan, settings, say, step, planner.notes)
            stepper.begin()
            stepper.finish({})
