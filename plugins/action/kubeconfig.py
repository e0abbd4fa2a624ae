from __future__ import annotations

from datetime import timedelta

from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.admin import Admin
from ..plugin_utils.cluster.kubeconfig import export_kubeconfig, kubeconfig_path
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan, path = require_plan(settings), kubeconfig_path(settings)
        admin, lifetime = Admin(plan, settings), timedelta(hours=settings.admin_hours)
        changed = export_kubeconfig(admin, plan.cluster.name, path, lifetime, check=self._task.check_mode)
        return {"changed": changed, "path": str(path), "context": plan.cluster.name, "server": admin.urls[0]}
