from datetime import timedelta

from ..plugin_utils.access.admin import Admin
from ..plugin_utils.access.kubeconfig import export_kubeconfig, kubeconfig_path
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        path = kubeconfig_path(settings.kubeconfig)
        admin = Admin(plan, settings)
        lifetime = timedelta(hours=settings.admin_hours)
        changed = export_kubeconfig(admin, plan.cluster.name, path, lifetime, check=self.check)
        return {"changed": changed, "path": str(path), "context": plan.cluster.name, "server": admin.urls[0]}
