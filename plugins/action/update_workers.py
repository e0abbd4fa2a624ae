from functools import partial
from typing import Any

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.operations.action import Result, SlipwayAction, with_interpreter

OPTIONS = {
    "nodes": {"type": "dict", "required": True},
    "machines": {"type": "dict", "required": True},
    "ssh_config": {"type": "path", "required": True},
    "timeout": {"type": "int", "default": 900},
}


class ActionModule(SlipwayAction):
    _requires_connection = False
    argument_spec = OPTIONS

    def act(self, task_vars: dict[str, Any]) -> Result:
        # Ansible loads this plugin for a task that it skips, too.
        from ..plugin_utils.operations.nodes.fan_out import FanOut

        options = self.own_options()
        groups = set(options["machines"].values())
        if unknown := groups - options["nodes"].keys():
            raise SlipwayError(f"machines names the group {min(unknown)}, which nodes lacks. Pass both on unchanged.")
        if self.check:
            return {"changed": bool(options["machines"]), "failures": {}}
        pack = partial(self._pack, with_interpreter(task_vars, "/usr/bin/python3"))
        nodes = {group: options["nodes"][group] for group in groups}
        fan_out = FanOut(nodes, options["ssh_config"], pack, options["timeout"], self.say)
        results = fan_out.update(options["machines"])
        failures = {
            host: {"msg": result.get("msg", "its update has failed"), "outcome": result.get("outcome", "")}
            for host, result in results.items()
            if result.get("failed")
        }
        return {"changed": any(result.get("changed") for result in results.values()), "failures": failures}

    def _pack(self, task_vars: dict[str, Any], module: str, arguments: dict[str, Any]) -> bytes:
        """Return what Ansible would pipe to the machine."""
        built, __ = self._configure_module(f"slipway.cluster.{module}", arguments, task_vars)
        return bytes(built.b_module_data)
