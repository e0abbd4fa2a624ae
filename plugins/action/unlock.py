from __future__ import annotations

from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.clouds import open_cloud
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        self.lock(open_cloud(require_plan(settings).cluster, settings).store).release()
        return {"changed": False}
