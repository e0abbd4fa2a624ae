from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        self.lock(self.open_cluster(settings).cloud.store).release()
        return {"changed": False}
