from functools import partial
from typing import TYPE_CHECKING, Any

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.operations.action import Result, SlipwayAction, with_interpreter
from ..plugin_utils.operations.targets import ADDED

if TYPE_CHECKING:
    from ..plugin_utils.operations.nodes.logins import Login

OPTIONS = {
    "nodes": {"type": "dict", "required": True},
    "machines": {"type": "dict", "required": True},
    "hosts": {"type": "list", "elements": "dict", "default": []},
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
            return {"changed": bool(options["machines"]), "failures": {}, "for_role": []}
        pack = partial(self._pack, with_interpreter(task_vars, "/usr/bin/python3"))
        nodes = {group: options["nodes"][group] for group in groups}
        fan_out = FanOut(nodes, options["ssh_config"], pack, options["timeout"], self.say)
        logins = self._logins(list(options["machines"]), options["hosts"], task_vars)
        results = fan_out.update(options["machines"], {name: login for name, login in logins.items() if login})
        failures = {
            host: {"msg": result.get("msg", "its update has failed"), "outcome": result.get("outcome", "")}
            for host, result in results.items()
            if result.get("failed")
        }
        return {
            "changed": any(result.get("changed") for result in results.values()),
            "failures": failures,
            "for_role": [name for name in logins if name not in results],
        }

    def _logins(self, names: list[str], hosts: list[Result], task_vars: dict[str, Any]) -> "dict[str, Login | None]":
        from ..plugin_utils.operations.nodes.logins import login_of

        # As add_machine does before a role, but only in this process's copy of the inventory.
        inventory = self._task.get_variable_manager()._inventory
        inventory.add_group(ADDED)
        described = {host.pop("name"): host for host in map(dict, hosts)}
        for name in names:
            inventory.add_host(name, ADDED)
            for variable, value in described.get(name, {}).items():
                inventory.get_host(name).set_variable(variable, value)
        inventory.reconcile_inventory()
        keywords = {
            **self._task.dump_attrs(),
            "password": self._play_context.password,
            "become_pass": self._play_context.become_pass,
        }
        logins = {}
        for name in names:
            variables = self.variables_of(name, task_vars)
            templar = self._templar.copy_with_new_env(available_variables=variables)
            logins[name] = login_of(variables, templar.template, keywords)
        return logins

    def _pack(self, task_vars: dict[str, Any], module: str, arguments: dict[str, Any]) -> bytes:
        """Return what Ansible would pipe to the machine."""
        built, __ = self._configure_module(f"slipway.cluster.{module}", arguments, task_vars)
        return bytes(built.b_module_data)
