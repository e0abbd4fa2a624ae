from ..plugin_utils.access.hosts import CONSOLES_AT_ONCE
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.validate.closing import authority_warnings, closing_line, closing_warnings
from ..plugin_utils.operations.validate.health import Scope, Validation


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        live = self.open_cluster(settings)
        # Before the wait, which an expired CA would fail.
        self.warn(*authority_warnings(live))
        validation = Validation(live, Scope(writes=not self.check), live.ssh(CONSOLES_AT_ONCE))
        nodes = validation.wait()
        self.warn(*closing_warnings(live, validation))
        self.say(closing_line(live, validation))
        return {"changed": False, "cluster": live.cluster.name, "nodes": nodes}
