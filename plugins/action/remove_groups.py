from __future__ import annotations

from ..module_utils.common.changes import ansible_diff
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.destroy.group_removal import remove_groups
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.terminal import describe_changes


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        check = self._task.check_mode
        removed = remove_groups(require_plan(settings), settings, check=check, say=self.say, open_lock=self.lock)
        changes = [summary(change) for change in removed]
        if check:
            self.say(describe_changes(changes))
        return {
            "changed": bool(changes),
            "changes": changes,
            **({"diff": ansible_diff(removed)} if self._task.diff else {}),
        }
