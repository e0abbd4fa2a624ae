"""A rotation's work before and after the machines are rolled, stage by stage."""

from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import is_ready
from ...access.drain import ask_any, nodes_of
from ...access.live_cluster import LiveCluster
from ...core.findings import Findings
from ...core.waiting import Say
from ...core.wording import abridged
from ...model.node_config import keyset_names
from ...state.encryption import own_encryption
from ..apply.apply import apply_plan
from ..etcd.backup import take_backup
from ..validate.health import Validation
from . import encryption, stages
from .encryption import ADD_KEY, ENCRYPTION, REWRITE, KeyRotation, rewrite_secrets
from .stages import LEAVES, TRUST, Rotation
from .workloads import settle_workloads

SUMMARIES = {**stages.SUMMARIES, **encryption.SUMMARIES}
FIRST_STAGES = (TRUST, ADD_KEY)


class Rotator:
    def __init__(self, live: LiveCluster, wanted: str) -> None:
        """`wanted` is the stage to begin or finish; or, to list the stages, the value of slipway_rotate."""
        self._live = live
        self._wanted = wanted
        store = live.cloud.store
        self._rotation: Rotation | KeyRotation
        if wanted not in (ENCRYPTION, *encryption.STAGES):
            self._rotation = Rotation(store, keyset_names(live.cluster))
        elif own_encryption(store, live.cluster, live.settings):
            raise SlipwayError(
                "The manifest brings its own encryption config, so its keys are yours to rotate: change it, and run "
                "site.yml. Nothing was changed."
            )
        else:
            self._rotation = KeyRotation(store)

    def list_stages(self) -> tuple[str, ...]:
        rotation = self._rotation
        due = rotation.left if isinstance(rotation, KeyRotation) else rotation.stages_for(self._wanted)
        if not due:
            self._live.say(f"{self._wanted} is finished already.")
            return due
        lines = ["The stages:", *(f"  {stage}: {SUMMARIES[stage]}" for stage in due)]
        if self._wanted != LEAVES:
            lines.append("A rotation of keys cannot be undone. One that is cut off is finished by running it again.")
        if due[0] in FIRST_STAGES and not rotation.stage:
            lines.append("First comes a snapshot of etcd.")
        self._live.say("\n".join(lines))
        return due

    def begin(self) -> None:
        stage = self._wanted
        # Whatever would stop the machines from following must do so before a key changes.
        live = self._live
        if apply_plan(live.plan, live.settings, Findings(), check=True, say=live.say).by_terraform:
            raise SlipwayError(
                "A rotation changes user-data, and Terraform has this cluster's. Set slipway_cloud_by to slipway "
                "for the rotation, and then hand the cluster back with terraform.yml. Nothing was changed."
            )
        if stage in FIRST_STAGES and not self._rotation.stage:
            try:
                take_backup(self._live)
            except SlipwayError as error:
                raise SlipwayError(f"The rotation has not begun, since there is no snapshot of etcd: {error}") from None
        self._rotation.begin(stage)
        self._live.say(f"Stage {stage}: {SUMMARIES[stage]}")

    def finish(self, outdated: list[str], of_inventory: list[str], warn: Say) -> None:
        """Finish the stage, given the machines that the roll has left out of date and the inventory's own."""
        stage = self._wanted
        seconds = self._live.timeout
        if isinstance(self._rotation, KeyRotation):
            self._require_every_api_server(outdated)
        else:
            self._require_every_machine(outdated, of_inventory)
            clients = self._live.admin.clients(timedelta(days=1))
            if advice := settle_workloads(clients, stage, self._live.admin.keyset.bundle, seconds, self._live.say):
                warn(advice)
        if stage == REWRITE:
            rewrite_secrets(self._live.admin.clients(timedelta(days=1)), seconds, self._live.say)
        Validation(self._live).wait()
        self._rotation.finish(stage)
        following = f" The next is {self._rotation.left[0]}." if self._rotation.stage and stage != LEAVES else ""
        self._live.say(f"The stage {stage} is finished.{following}")

    def _require_every_machine(self, outdated: list[str], of_inventory: list[str]) -> None:
        nodes = ask_any(self._live.admin.clients(timedelta(hours=1)), nodes_of)
        known = {*of_inventory, *(machine.id for machine in self._live.machines())}
        ready = [name for name, node in nodes.items() if is_ready(node)]
        lacking = outdated + [name for name in ready if name not in known]
        self._refuse(lacking, "them (one with no cloud identity must be in the inventory), or remove them")

    def _require_every_api_server(self, outdated: list[str]) -> None:
        # Workers have no encryption key.
        servers = [machine.id for machine in self._live.machines() if machine.group.reads_store]
        self._refuse([name for name in servers if name in outdated], "every machine that serves the API")

    def _refuse(self, lacking: list[str], remedy: str) -> None:
        if lacking:
            raise SlipwayError(
                f"The stage {self._wanted} has not reached {abridged(lacking)}, so it is not finished. "
                f"Let rotate.yml update {remedy}, and run it again."
            )
