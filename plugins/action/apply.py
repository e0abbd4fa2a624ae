from __future__ import annotations

from hashlib import sha256
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils.changes import ansible_diff
from ..module_utils.errors import SlipwayError
from ..module_utils.files import write_atomically
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.apply import apply_plan
from ..plugin_utils.cluster.migration import THROUGH, Progress
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.stages import describe_stages, stage_entries
from ..plugin_utils.report.terminal import describe_changes, warn_of
from ..plugin_utils.settings import Settings

OPTIONS = {"through": {"choices": THROUGH, "default": "close"}, "converged": {"type": "dict"}}


class ActionModule(ClusterAction):
    takes_options = True

    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError(
                "slipway_offline is set, and building a cluster needs the cloud. Run plan.yml, or unset it."
            )
        findings, options = Findings(), self.validate_argument_spec(OPTIONS)[1]
        # With no role to run, there is nothing to pause for.
        progress = Progress("close" if settings.cloud_only else options["through"], options["converged"])
        try:
            plan = require_plan(settings, findings)
            outcome = apply_plan(
                plan,
                settings,
                findings,
                check=self._task.check_mode,
                say=self.say,
                progress=progress,
                open_lock=self.lock,
            )
        finally:
            warn_of(findings)
        changes = [summary(change) for change in outcome.changes]
        stages = stage_entries(outcome.stages)
        if self._task.check_mode:
            self.say("\n".join([describe_changes(changes), *describe_stages(stages)]))
        return {
            "changed": bool(changes),
            "cluster": plan.cluster.name,
            "changes": changes,
            "stages": stages,
            "unfinished": outcome.unfinished,
            "awaits_restore": outcome.awaits_restore,
            "locked": outcome.locked,
            "cloud_only": settings.cloud_only,
            "timeout": settings.timeout,
            "nodes": {group: _with_config_on_disk(node) for group, node in outcome.nodes.items()},
            **({"diff": ansible_diff(outcome.changes)} if self._task.diff else {}),
        }


def _with_config_on_disk(node: dict[str, Any]) -> dict[str, Any]:
    """A node config may hold the manifest's secrets, and results are logged. Ansible removes this folder at exit."""
    text = node["config"].encode()
    file = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"slipway-{sha256(text).hexdigest()}.yaml")
    write_atomically(file, text, 0o600)
    return {**{key: value for key, value in node.items() if key != "config"}, "config_file": str(file)}
