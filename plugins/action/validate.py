from ..plugin_utils.access.live_cluster import open_cluster
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.model.node_config import keyset_names
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.validate.backup_freshness import overdue_backups
from ..plugin_utils.operations.validate.expiry import expiring_authorities, expiring_leaves
from ..plugin_utils.operations.validate.health import Scope, Validation


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        plan = require_plan(settings)
        live = open_cluster(plan, settings, self.say)
        admin = live.admin
        # Before the wait, which an expired CA would fail.
        self.warn(*expiring_authorities(admin.cloud.store, keyset_names(plan.cluster)))
        validation = Validation(live, Scope(writes=not self.check), live.ssh())
        nodes = validation.wait()
        self.warn(*validation.warnings, *expiring_leaves(admin), *overdue_backups(admin.cloud, plan))
        has_network = plan.cluster.network.plugin != "cni"
        state = "Ready" if has_network else "registered; they turn Ready once you add a network plugin"
        self.say(f"{plan.cluster.name}: all {len(nodes)} nodes are {state}.")
        return {"changed": False, "cluster": plan.cluster.name, "nodes": nodes}
