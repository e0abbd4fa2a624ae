from __future__ import annotations

from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.adoption.adopt import adopt_cluster
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.terminal import warn_of
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError("slipway_offline is set, and adopting a cluster needs the cloud. Unset it.")
        findings, check = Findings(), self._task.check_mode
        try:
            plan = require_plan(settings, findings)
            changes = adopt_cluster(plan, settings, findings, check=check, say=self.say, open_lock=self.lock)
        finally:
            warn_of(findings)
        return {"changed": bool(changes), "cluster": plan.cluster.name, "changes": list(map(summary, changes))}
