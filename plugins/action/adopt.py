from __future__ import annotations

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.findings import Findings
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.adopt.adopt import adopt_cluster
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.terminal import warn_of


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError("slipway_offline is set, and adopting a cluster needs the cloud. Unset it.")
        findings = Findings()
        check = self._task.check_mode
        try:
            plan = require_plan(settings, findings)
            changes = adopt_cluster(plan, settings, findings, check=check, say=self.say, open_lock=self.lock)
        finally:
            warn_of(findings)
        return {"changed": bool(changes), "cluster": plan.cluster.name, "changes": list(map(summary, changes))}
