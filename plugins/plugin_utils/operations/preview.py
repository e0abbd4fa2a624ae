"""An online plan: what site.yml would change in the cloud, in the store and on the machines."""

from typing import Any

from ...module_utils.common.errors import SlipwayError
from ..access.live_cluster import open_cluster
from ..core.findings import Findings
from ..core.settings import Settings
from ..core.waiting import Say
from ..model.plan import Plan
from ..report.plan_file import plan_document
from ..report.stages import stage_entries
from .apply.apply import apply_plan
from .apply.approval import plan_digest
from .rolling.listing import describe_awaiting, machine_entries
from .rolling.policy import Policy
from .rolling.rounds import Planner


def preview_run(plan: Plan, settings: Settings, findings: Findings, say: Say) -> tuple[dict[str, Any], str]:
    """Return the plan file, filled as far as the cloud has answered, and in words what the machines await."""
    online: dict[str, Any] = {"digest": None, "machines": None}
    changes = None
    awaiting = ""
    try:
        outcome = apply_plan(plan, settings, findings, check=True, say=say)
        plan = outcome.plan
        changes = outcome.changes
        online["stages"] = stage_entries(outcome.stages)
        online["digest"] = plan_digest(plan, settings, changes)
        planner = Planner(open_cluster(plan, settings, say), findings, policy=Policy(replaces=False))
        online["machines"] = machine_entries(planner.preview(outcome).outdated)
        awaiting = describe_awaiting(online["machines"], outcome.context.held)
    except SlipwayError as error:
        if not findings.errors:
            findings.error("cloud", "", str(error))
    return plan_document(plan, findings, changes) | online, awaiting
