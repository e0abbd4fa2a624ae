from ..plugin_utils.core.settings import Settings
from ..plugin_utils.model.node_config import keyset_names
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.validate.backup_freshness import overdue_backups
from ..plugin_utils.operations.validate.expiry import expiring_authorities, expiring_leaves
from ..plugin_utils.operations.validate.health import Scope, Validation


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        live = self.open_cluster(settings)
        # Before the wait, which an expired CA would fail.
        self.warn(*expiring_authorities(live.admin.cloud.store, keyset_names(live.cluster)))
        validation = Validation(live, Scope(writes=not self.check), live.ssh())
        nodes = validation.wait()
        self.warn(*validation.warnings, *expiring_leaves(live.admin), *overdue_backups(live.cloud, live.plan))
        has_network = live.cluster.network.plugin != "cni"
        state = "Ready" if has_network else "registered; they turn Ready once you add a network plugin"
        self.say(f"{live.cluster.name}: all {len(nodes)} nodes are {state}.")
        return {"changed": False, "cluster": live.cluster.name, "nodes": nodes}
