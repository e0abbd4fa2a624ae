from datetime import timedelta

from ..plugin_utils.access.kubeconfig import export_kubeconfig, kubeconfig_path
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        live = self.open_cluster(settings)
        path = kubeconfig_path(settings.kubeconfig)
        lifetime = timedelta(hours=settings.admin_hours)
        changed = export_kubeconfig(live.admin, live.cluster.name, path, lifetime, check=self.check)
        return {"changed": changed, "path": str(path), "context": live.cluster.name, "server": live.admin.urls[0]}
