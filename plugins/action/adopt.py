from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.adopt.adopt import adopt_cluster
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.report.terminal import showing_warnings


class ActionModule(ClusterAction):
    needs_cloud_for = "adopting a cluster"

    def work(self, settings: Settings) -> Result:
        with showing_warnings() as findings:
            plan = require_plan(settings, findings)
            changes = adopt_cluster(plan, settings, findings, check=self.check, say=self.say, open_lock=self.lock)
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": [change.summary() for change in changes],
        }
