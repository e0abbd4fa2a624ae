from __future__ import annotations

from ..module_utils.changes import ansible_diff
from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.apply import apply_plan
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.terminal import describe_changes, warn_of
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError(
                "slipway_offline is set, and building a cluster needs the cloud. Run plan.yml, or unset it."
            )
        findings = Findings()
        try:
            plan = require_plan(settings, findings)
            outcome = apply_plan(plan, settings, findings, check=self._task.check_mode, say=self.say)
        finally:
            warn_of(findings)
        changes = [summary(change) for change in outcome.changes]
        if self._task.check_mode:
            self.say(describe_changes(changes))
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": changes,
            "cloud_only": settings.cloud_only,
            "timeout": settings.timeout,
            "nodes": outcome.nodes,
            **({"diff": ansible_diff(outcome.changes)} if self._task.diff else {}),
        }
