from ..plugin_utils.access.hosts import HostFinder
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.core.waiting import wait_for
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        finder = HostFinder(require_plan(settings), settings)
        pinned = False
        if self.check:
            finder.look()
        else:
            wait_for("the machines", finder.lacking, settings.timeout, self.say)
            pinned = finder.pin()
        inventory = finder.inventory()
        self.warn(*inventory.warnings)
        hosts = [{"name": name, **variables} for name, variables in inventory.hosts.items()]
        return {"changed": pinned, "hosts": hosts, "ssh_config": inventory.ssh_config}
