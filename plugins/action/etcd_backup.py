from __future__ import annotations

from ..module_utils.store.backups import list_backups
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.clouds import open_cloud
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.etcd.backup import take_backup
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        store, folder = open_cloud(plan.cluster, settings).store, plan.cluster.components.etcd_backups["main"].folder
        with self.lock(store):
            taken = {} if self._task.check_mode else take_backup(plan, settings, self.say)
        stored = [backup.name for backup in list_backups(store, folder)]
        if self._task.check_mode:
            self.say("\n  ".join([f"{store.url}/{folder} has {len(stored)} backups:", *stored]))
        return {"changed": True, "cluster": plan.cluster.name, "backups": taken, "stored": stored}
