"""What the collection's action plugins share."""

from __future__ import annotations

import gc
import json
import os
import re
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.errors import SlipwayError
from ..module_utils.nodeup import paths
from .settings import FILE_VARIABLE, VARIABLES, Settings, likely_misspellings, load_settings

if TYPE_CHECKING:
    from ..module_utils.store.base import Store
    from .lock.lock import Lock

# Ansible is loaded by now. Left to the collector, it would be gone over again and again as the rest is imported.
gc.freeze()

Result = dict[str, Any]
COMMAND_NOT_FOUND = 127


def found_no_python(result: Result) -> bool:
    too_old = re.search(r"requires.*Python", str(result.get("msg")))
    return bool(result.get("failed") and (result.get("rc") == COMMAND_NOT_FOUND or too_old))


class SlipwayAction(ActionBase):
    """Turns Slipway's errors into a failed task with no traceback."""

    _supports_check_mode = True

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        try:
            return self.act(task_vars or {})
        except SlipwayError as error:
            return {"failed": True, "msg": str(error)}

    @abstractmethod
    def act(self, task_vars: dict[str, Any]) -> Result: ...

    def say(self, line: str) -> None:
        Display().display(line)

    def execute_on_node(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        """Where the image has no Python that will do, use the one that user-data fetches."""
        result = dict(self._execute_module(module_args=arguments, task_vars=task_vars))
        if found_no_python(result):
            fetched = {**task_vars, "ansible_python_interpreter": paths.PYTHON}
            second = dict(self._execute_module(module_args=arguments, task_vars=fetched))
            return result if found_no_python(second) else second
        return result

    def settings(self, variables: Mapping[str, Any]) -> Settings:
        # Ansible gives `environment:` to modules only. This process is the task's own.
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        os.environ.update({name: str(value) for name, value in environment.items()})
        given = {name: self._value(name, variables[name]) for name in (*VARIABLES, FILE_VARIABLE) if name in variables}
        settings = load_settings(json.loads(json.dumps(given, default=str)))
        # The hop through the bastion does not get Ansible's --private-key by itself.
        key_file = settings.ssh_private_key_file or self._play_context.private_key_file or ""
        return replace(settings, ssh_private_key_file=str(key_file))

    def operators_settings(self, task_vars: dict[str, Any]) -> Settings:
        """In a play on the machines, what an earlier play has set on localhost counts too."""
        return self.settings(ChainMap(task_vars, task_vars["hostvars"]["localhost"]))

    def _value(self, name: str, value: Any) -> Any:
        """Braces in a manifest's text are the manifest's own, unless the whole value is one expression."""
        if name == "slipway_manifest_text" and not re.fullmatch(r"\s*\{\{.*\}\}\s*", str(value), re.DOTALL):
            return value
        return self._templar.template(value)


class ClusterAction(SlipwayAction):
    """Works on the whole cluster, from the controller, and takes the slipway_* variables in place of options.

    The work is done in this process: a module could show no progress, and would cost a second for each call.
    """

    _requires_connection = False
    takes_options = False

    def act(self, task_vars: dict[str, Any]) -> Result:
        if self._task.args and not self.takes_options:
            raise SlipwayError(f"{self._task.action} takes no options. Set the slipway_* variables.")
        for name, meant in likely_misspellings(list(task_vars)).items():
            Display().warning(f"{name} is not a variable of Slipway's. Did you mean {meant}?")
        return self.work(self.settings(task_vars))

    def lock(self, store: Store) -> Lock:
        """Once taken, it is held until it is released or the playbook ends."""
        from .lock.keeper import playbook_lock
        from .lock.lock import NoLock

        return NoLock() if self._task.check_mode else playbook_lock(store)

    @abstractmethod
    def work(self, settings: Settings) -> Result: ...
