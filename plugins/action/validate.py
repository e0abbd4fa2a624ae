from __future__ import annotations

from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.admin import Admin
from ..plugin_utils.cluster.validation import Validation
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        nodes = Validation(Admin(plan, settings), plan, settings.timeout).wait(self.say)
        has_network = plan.cluster.network.plugin != "cni"
        state = "Ready" if has_network else "registered; they turn Ready once you add a network plugin"
        self.say(f"{plan.cluster.name}: all {len(nodes)} nodes are {state}.")
        return {"changed": False, "cluster": plan.cluster.name, "nodes": nodes}
