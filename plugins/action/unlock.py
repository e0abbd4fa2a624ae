from ..plugin_utils.clouds.registry import open_cloud
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        self.lock(open_cloud(require_plan(settings).cluster, settings).store).release()
        return {"changed": False}
