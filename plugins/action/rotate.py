from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.admin import Admin
from ..plugin_utils.cluster.apply import apply_plan
from ..plugin_utils.cluster.validation import Validation
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.model.node_config import keyset_names
from ..plugin_utils.rotation.finishing import require_every_machine, settle_workloads
from ..plugin_utils.rotation.stages import LEAVES, SUMMARIES, Rotation
from ..plugin_utils.settings import Settings

OPTIONS = {
    "begin": {"choices": list(SUMMARIES)},
    "finish": {"choices": list(SUMMARIES)},
    "outdated": {"type": "list", "elements": "str", "default": []},
    "machines": {"type": "list", "elements": "str", "default": []},
}


class ActionModule(ClusterAction):
    takes_options = True

    def work(self, settings: Settings) -> Result:
        if settings.offline or settings.cloud_only:
            raise SlipwayError("A rotation needs the cloud and the API. Unset slipway_offline and slipway_cloud_only.")
        options = self.validate_argument_spec(OPTIONS, mutually_exclusive=[("begin", "finish")])[1]
        plan, stage = require_plan(settings), options["begin"] or options["finish"]
        admin = Admin(plan, settings)
        self.lock(admin.cloud.store).take()
        rotation = Rotation(admin.cloud.store, keyset_names(plan.cluster))
        stages: tuple[str, ...] = ()
        if not stage:
            stages = rotation.stages_for(settings.rotate)
            lines = [f"  {one}: {SUMMARIES[one]}" for one in stages]
            self.say("\n".join(["The stages:", *lines]) if stages else f"{settings.rotate} is finished already.")
        elif self._task.check_mode:
            pass
        elif options["begin"]:
            # Whatever would stop the machines from following must do so before a key changes.
            if apply_plan(plan, settings, Findings(), check=True, say=self.say).by_terraform:
                raise SlipwayError(
                    "A rotation changes user-data, and Terraform has this cluster's. Set slipway_cloud_by to slipway "
                    "for the rotation, and then hand the cluster back with terraform.yml. Nothing was changed."
                )
            rotation.begin(stage)
            self.say(f"Stage {stage}: {SUMMARIES[stage]}")
        else:
            require_every_machine(admin, plan, stage, options["outdated"], options["machines"])
            for advice in settle_workloads(admin, stage, settings.timeout, self.say):
                Display().warning(advice)
            Validation(admin, plan, settings.timeout).wait(self.say)
            rotation.finish(stage)
            following = f" The next is {rotation.left[0]}." if rotation.stage and stage != LEAVES else ""
            self.say(f"The stage {stage} is finished.{following}")
        changed = bool(stage or (stages and self._task.check_mode))
        return {"changed": changed, "cluster": plan.cluster.name, "stages": list(stages)}
