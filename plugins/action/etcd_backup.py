from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.etcd.backup import take_backup
from ..plugin_utils.operations.etcd.catalog import Catalog, etcd_volumes


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        live = self.open_cluster(settings)
        store = live.cloud.store
        with self.lock(store):
            taken = {} if self.check else take_backup(live)
        volumes = etcd_volumes(live) if self.check else []
        stored = Catalog(store, live.cluster, volumes).places("main")
        if self.check:
            folder = live.cluster.components.etcd_backups["main"].folder
            lines = [b.name if place is store else f"{b.name} (on {place.url})" for b, place in stored.items()]
            self.say("\n  ".join([f"{store.url}/{folder} has {len(stored)} backups:", *lines]))
        names = [backup.name for backup in stored]
        return {"changed": True, "cluster": live.cluster.name, "backups": taken, "stored": names}
