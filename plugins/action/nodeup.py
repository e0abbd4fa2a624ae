from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from ..module_utils.errors import SlipwayError
from ..module_utils.store.folder import FolderStore
from ..plugin_utils.action import Result, SlipwayAction
from ..plugin_utils.cluster.fingerprint import fingerprint

OPTIONS = {
    "node": {"type": "dict", "required": True},
    "restart": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 900},
}
# How long one call on the machine waits, and so how often progress is shown.
STEP_SECONDS = 15


class ActionModule(SlipwayAction):
    def act(self, task_vars: dict[str, Any]) -> Result:
        options = self.validate_argument_spec(OPTIONS)[1]
        host = self._task.delegate_to or task_vars["inventory_hostname"]
        if self._task.check_mode:
            return {"changed": options["restart"], "changes": []}
        started, start = time.monotonic(), "again" if options["restart"] else "unless_running"
        while True:
            arguments = {"start": start, "wait": min(STEP_SECONDS, options["timeout"])}
            status = self.execute_on_node(arguments, task_vars)
            start, waited = "no", time.monotonic() - started
            if status.get("failed"):
                return dict(status)
            if status["state"] == "done":
                _keep_records(options["node"], status["records"])
                facts = {"slipway_fingerprint": fingerprint(options["node"])}
                return {"changed": bool(status["changes"]), "changes": status["changes"], "ansible_facts": facts}
            if status["state"] == "failed" or waited > options["timeout"]:
                outcome = "failed" if status["state"] == "failed" else f"has not finished after {waited:.0f} s"
                raise SlipwayError("\n  ".join([f"nodeup on {host} {outcome}. The end of its log:", *status["log"]]))
            self.say(f"{host} ({waited:.0f} s): {status['message']}")


def _keep_records(node: dict[str, Any], records: dict[str, str]) -> None:
    """With a folder store, what a member has recorded in its copy belongs in the store itself."""
    if copy := node.get("store"):
        for path in set(records) & set(copy["files"]):
            FolderStore(Path(copy["folder"])).put(path, records[path].encode(), replace=False)
