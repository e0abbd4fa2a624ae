from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.destroy.group_removal import remove_groups
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.report.plan_file import changes_result
from ..plugin_utils.report.terminal import describe_changes


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        removed = remove_groups(require_plan(settings), settings, check=self.check, say=self.say, open_lock=self.lock)
        result = changes_result(removed, diff=self._task.diff)
        if self.check:
            self.say(describe_changes(result["changes"]))
        return result
