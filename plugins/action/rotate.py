from __future__ import annotations

from datetime import timedelta
from typing import Any

from ansible.utils.display import Display

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.access.admin import Admin
from ..plugin_utils.core.findings import Findings
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.model.node_config import keyset_names
from ..plugin_utils.model.plan import Plan
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.apply.apply import apply_plan
from ..plugin_utils.operations.etcd.backup import take_backup
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.rotate import encryption, stages
from ..plugin_utils.operations.rotate.encryption import ADD_KEY, ENCRYPTION, REWRITE, KeyRotation, rewrite_secrets
from ..plugin_utils.operations.rotate.finishing import require_every_api_server, require_every_machine, settle_workloads
from ..plugin_utils.operations.rotate.stages import LEAVES, TRUST, Rotation
from ..plugin_utils.operations.validate.health import Validation
from ..plugin_utils.state.encryption import own_encryption

SUMMARIES = {**stages.SUMMARIES, **encryption.SUMMARIES}
OPTIONS = {
    "begin": {"choices": list(SUMMARIES)},
    "finish": {"choices": list(SUMMARIES)},
    "outdated": {"type": "list", "elements": "str", "default": []},
    "machines": {"type": "list", "elements": "str", "default": []},
}
FIRST_STAGES = (TRUST, ADD_KEY)


class ActionModule(ClusterAction):
    takes_options = True

    def work(self, settings: Settings) -> Result:
        if settings.offline or settings.cloud_only:
            raise SlipwayError("A rotation needs the cloud and the API. Unset slipway_offline and slipway_cloud_only.")
        options = self.validate_argument_spec(OPTIONS, mutually_exclusive=[("begin", "finish")])[1]
        plan = require_plan(settings)
        stage = options["begin"] or options["finish"]
        admin = Admin(plan, settings)
        self.lock(admin.cloud.store).take()
        rotation = _open_rotation(admin, plan, settings, stage or settings.rotate)
        due: tuple[str, ...] = ()
        if not stage:
            due = self._list_stages(rotation, settings.rotate)
        elif self._task.check_mode:
            pass
        elif options["begin"]:
            self._begin(rotation, stage, plan, settings)
        else:
            self._finish(rotation, options, admin, plan, settings)
        changed = bool(stage or (due and self._task.check_mode))
        return {"changed": changed, "cluster": plan.cluster.name, "stages": list(due)}

    def _list_stages(self, rotation: Rotation | KeyRotation, wanted: str) -> tuple[str, ...]:
        due = rotation.left if isinstance(rotation, KeyRotation) else rotation.stages_for(wanted)
        if not due:
            self.say(f"{wanted} is finished already.")
            return due
        lines = ["The stages:", *(f"  {stage}: {SUMMARIES[stage]}" for stage in due)]
        if wanted != LEAVES:
            lines.append("A rotation of keys cannot be undone. One that is cut off is finished by running it again.")
        if due[0] in FIRST_STAGES and not rotation.stage:
            lines.append("First comes a snapshot of etcd.")
        self.say("\n".join(lines))
        return due

    def _begin(self, rotation: Rotation | KeyRotation, stage: str, plan: Plan, settings: Settings) -> None:
        # Whatever would stop the machines from following must do so before a key changes.
        if apply_plan(plan, settings, Findings(), check=True, say=self.say).by_terraform:
            raise SlipwayError(
                "A rotation changes user-data, and Terraform has this cluster's. Set slipway_cloud_by to slipway "
                "for the rotation, and then hand the cluster back with terraform.yml. Nothing was changed."
            )
        if stage in FIRST_STAGES and not rotation.stage:
            try:
                take_backup(plan, settings, self.say)
            except SlipwayError as error:
                raise SlipwayError(f"The rotation has not begun, since there is no snapshot of etcd: {error}") from None
        rotation.begin(stage)
        self.say(f"Stage {stage}: {SUMMARIES[stage]}")

    def _finish(
        self, rotation: Rotation | KeyRotation, options: dict[str, Any], admin: Admin, plan: Plan, settings: Settings
    ) -> None:
        stage = options["finish"]
        if isinstance(rotation, KeyRotation):
            require_every_api_server(admin, plan, stage, options["outdated"])
        else:
            require_every_machine(admin, plan, stage, options["outdated"], options["machines"])
            for advice in settle_workloads(admin, stage, settings.timeout, self.say):
                Display().warning(advice)
        if stage == REWRITE:
            rewrite_secrets(admin.clients(timedelta(days=1)), settings.timeout, self.say)
        Validation(admin, plan, settings.timeout).wait(self.say)
        rotation.finish(stage)
        following = f" The next is {rotation.left[0]}." if rotation.stage and stage != LEAVES else ""
        self.say(f"The stage {stage} is finished.{following}")


def _open_rotation(admin: Admin, plan: Plan, settings: Settings, wanted: str) -> Rotation | KeyRotation:
    store = admin.cloud.store
    if wanted not in (ENCRYPTION, *encryption.STAGES):
        return Rotation(store, keyset_names(plan.cluster))
    if own_encryption(store, plan.cluster, settings):
        raise SlipwayError(
            "The manifest brings its own encryption config, so its keys are yours to rotate: change it, and run "
            "site.yml. Nothing was changed."
        )
    return KeyRotation(store)
