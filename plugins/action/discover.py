from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils.access.hosts import HostFinder
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        discovery = HostFinder(require_plan(settings), settings)
        pinned = False
        if self._task.check_mode:
            discovery.look()
        else:
            pinned = discovery.wait(self.say)
        inventory = discovery.inventory()
        for warning in inventory.warnings:
            Display().warning(warning)
        hosts = [{"name": name, **variables} for name, variables in inventory.hosts.items()]
        return {"changed": pinned, "hosts": hosts, "ssh_config": inventory.ssh_config}
