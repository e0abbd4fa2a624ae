from ..plugin_utils.access.live_cluster import open_cluster
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.etcd.backup import take_backup
from ..plugin_utils.operations.etcd.catalog import Catalog, etcd_volumes
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        live = open_cluster(plan, settings, self.say)
        store = live.cloud.store
        with self.lock(store):
            taken = {} if self.check else take_backup(live)
        volumes = etcd_volumes(live) if self.check else []
        stored = Catalog(store, plan.cluster, volumes).places("main")
        if self.check:
            folder = plan.cluster.components.etcd_backups["main"].folder
            lines = [b.name if place is store else f"{b.name} (on {place.url})" for b, place in stored.items()]
            self.say("\n  ".join([f"{store.url}/{folder} has {len(stored)} backups:", *lines]))
        names = [backup.name for backup in stored]
        return {"changed": True, "cluster": plan.cluster.name, "backups": taken, "stored": names}
