from __future__ import annotations

from dataclasses import asdict

from ansible.utils.display import Display

from ..module_utils.common.changes import ansible_diff
from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.destroy.destroy import destroy_cluster
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.report.plan_file import summary


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError("slipway_offline is set, and destroying a cluster needs the cloud. Unset it.")
        plan = require_plan(settings)
        outcome = destroy_cluster(plan, settings, check=self._task.check_mode, say=self.say, open_lock=self.lock)
        changes = outcome.changes
        if outcome.kept and not self._task.check_mode:
            kept = ", ".join(volume.id for volume in outcome.kept)
            Display().warning(
                f"The volumes {kept} are kept, and still cost money. slipway_delete_volumes deletes them."
            )
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": [summary(change) for change in changes],
            "kept_volumes": [asdict(volume) for volume in outcome.kept],
            **({"diff": ansible_diff(changes)} if self._task.diff else {}),
        }
