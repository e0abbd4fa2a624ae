from __future__ import annotations

import time
from functools import partial
from typing import Any

from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import Result, SlipwayAction
from ..plugin_utils.cluster.fingerprint import fingerprint
from ..plugin_utils.cluster.node_store import store_of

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
                self._keep_records(options["node"], status["records"], task_vars)
                facts = {"slipway_fingerprint": fingerprint(options["node"])}
                return {"changed": bool(status["changes"]), "changes": status["changes"], "ansible_facts": facts}
            if status["state"] == "failed" or waited > options["timeout"]:
                outcome = "failed" if status["state"] == "failed" else f"has not finished after {waited:.0f} s"
                raise SlipwayError("\n  ".join([f"nodeup on {host} {outcome}. The end of its log:", *status["log"]]))
            self.say(f"{host} ({waited:.0f} s): {status['message']}")

    def _keep_records(self, node: dict[str, Any], records: dict[str, str], task_vars: dict[str, Any]) -> None:
        """What a member has recorded in its copy of the store belongs in the store itself."""
        if recorded := set(records) & set(node.get("store", {}).get("files", ())):
            store = store_of(node, partial(self.operators_settings, task_vars))
            for path in recorded:
                if store.get(path) is None:
                    store.put(path, records[path].encode(), replace=False)
