from __future__ import annotations

from ..module_utils.changes import ansible_diff
from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.destroy import destroy_cluster
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError("slipway_offline is set, and destroying a cluster needs the cloud. Unset it.")
        plan = require_plan(settings)
        changes = destroy_cluster(plan, settings, check=self._task.check_mode, say=self.say, open_lock=self.lock)
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": [summary(change) for change in changes],
            **({"diff": ansible_diff(changes)} if self._task.diff else {}),
        }
