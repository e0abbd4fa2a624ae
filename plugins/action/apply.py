from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..module_utils.common.changes import ansible_diff
from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.findings import Findings
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.apply.apply import apply_plan
from ..plugin_utils.operations.apply.migration import THROUGH, Progress
from ..plugin_utils.operations.apply.results import nodes_result
from ..plugin_utils.operations.destroy.group_removal import check_request
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.rolling.shrinking import remove_surplus
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.stages import describe_stages, stage_entries
from ..plugin_utils.report.terminal import describe_changes, warn_of

OPTIONS = {"through": {"choices": THROUGH, "default": "close"}, "converged": {"type": "dict"}}


class ActionModule(ClusterAction):
    takes_options = True

    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError(
                "slipway_offline is set, and building a cluster needs the cloud. Run plan.yml, or unset it."
            )
        findings = Findings()
        options = self.validate_argument_spec(OPTIONS)[1]
        # With no role to run, there is nothing to pause for.
        progress = Progress("close" if settings.cloud_only else options["through"], options["converged"])
        try:
            plan = require_plan(settings, findings)
            check_request(plan, settings)
            check = self._task.check_mode
            apply = partial(apply_plan, plan, settings, findings, check=check, say=self.say, open_lock=self.lock)
            outcome = apply(progress=progress, approved=settings.approved_plan)
            if outcome.oversized and not (check or settings.cloud_only):
                remove_surplus(outcome, settings, self.say, self.lock)
                after = apply(progress=Progress("open", {}))
                outcome = replace(outcome, changes=[*outcome.changes, *after.changes], locked=True)
        finally:
            warn_of(findings)
        changes = [summary(change) for change in outcome.changes]
        stages = stage_entries(outcome.stages)
        if self._task.check_mode:
            self.say("\n".join([describe_changes(changes), *describe_stages(stages)]))
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": changes,
            "stages": stages,
            "unfinished": outcome.unfinished,
            "awaits_restore": outcome.awaits_restore,
            "removes_groups": bool(settings.remove_groups),
            "locked": outcome.locked,
            "cloud_only": settings.cloud_only,
            "timeout": settings.timeout,
            "nodes": nodes_result(outcome.nodes),
            **({"diff": ansible_diff(outcome.changes)} if self._task.diff else {}),
        }
