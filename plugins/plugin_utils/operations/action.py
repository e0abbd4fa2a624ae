"""What the collection's action plugins share."""

from __future__ import annotations

import gc
import json
import re
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ansible.errors import AnsibleError, AnsibleUndefinedVariable, AnsibleValueOmittedError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils.common.contract import paths
from ...module_utils.common.errors import SlipwayError
from ..core.cluster_host import labelled, work_for
from ..core.environment import add_to_environment, environment_restored
from ..core.masking import is_secret
from ..core.options import OPTIONS_OF, describe_unknown
from ..core.reading import reading_once
from ..core.settings import FILE_VARIABLE, PREFIX, VARIABLES, Settings, load_settings, stated
from ..core.spelling import misspellings
from ..manifest.templates import Renderer
from .failures import readable
from .targets import LOCALHOST, Targets

if TYPE_CHECKING:
    from ...module_utils.common.store.base import Store
    from ..access.live_cluster import LiveCluster
    from ..state.lock.lock import Lock
    from ..state.role_node import RoleNode

# Ansible is loaded by now. Freezing it spares the garbage collector from scanning it again during each later import.
gc.freeze()

Result = dict[str, Any]
COMMAND_NOT_FOUND = 127
YOUNG_OBJECTS = 20_000
_FULL_DISK = ("No space left on device", "No usable temporary directory")
# A misspelt variable stops any other action. unlock only follows one of those.
READ_ONLY_ACTIONS = ("discover", "doctor", "dump", "plan", "status", "unlock", "validate")
# Set by the plays in which a machine may stand in for its cluster's host.
AS_CLUSTER_HOST = "roll_as_cluster_host"


def found_no_python(result: Result) -> bool:
    too_old = re.search(r"requires.*Python", str(result.get("msg")))
    return bool(result.get("failed") and (result.get("rc") == COMMAND_NOT_FOUND or too_old))


def explained(result: Result, host: str) -> Result:
    """Replace the traceback with which a module fails when Ansible cannot unpack it on a full disk."""
    if result.get("failed") and any(words in str(result) for words in _FULL_DISK):
        return {"failed": True, "msg": f"The disk of {host} is full. Free some of it, or replace the machine."}
    return result


def with_interpreter(task_vars: dict[str, Any], python: str) -> dict[str, Any]:
    """Return the variables with this Python set, also for the host that the task is delegated to."""
    chosen = {"ansible_python_interpreter": python}
    delegated = {host: {**theirs, **chosen} for host, theirs in task_vars.get("ansible_delegated_vars", {}).items()}
    return {**task_vars, **chosen, "ansible_delegated_vars": delegated}


def evaluated(templar: Any, variable: str, value: Any, title: str = "") -> Any:
    """Template a variable or its option. Braces in a manifest's text stay, unless the whole value is one expression."""
    if variable == "slipway_manifest_text" and not re.fullmatch(r"\s*\{\{.*\}\}\s*", str(value), re.DOTALL):
        return value
    try:
        return templar.template(value)
    except AnsibleValueOmittedError:
        return None
    except AnsibleError as error:
        # Ansible would quote the lines around the value, and a template's error may quote its text.
        is_safe = isinstance(error, AnsibleUndefinedVariable) or not is_secret(variable, "")
        reason = error.message if is_safe else "a template in it, or its decryption, fails"
        advice = "Correct it or, if its braces are plain text, tag it !unsafe."
        raise SlipwayError(f"Cannot evaluate {title or variable}: {reason.rstrip('.')}. {advice}") from None


def _untagged(values: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(json.dumps(values, default=str)))


class SlipwayAction(ActionBase):
    """Reads options and variables, and turns Slipway's errors into a failed task with no traceback."""

    _supports_check_mode = True
    # The module's own options. Those that stand for a variable are in OPTIONS_OF.
    argument_spec: ClassVar[Mapping[str, Any]] = {}
    mutually_exclusive: ClassVar[Sequence[Sequence[str]]] = ()

    @classmethod
    def module_name(cls) -> str:
        return cls.__module__.rpartition(".")[2]

    @classmethod
    def setting_names(cls) -> tuple[str, ...]:
        return OPTIONS_OF.get(cls.module_name(), ())

    @classmethod
    @contextmanager
    def get_finalize_task_args_context(cls) -> Iterator[list[str]]:
        """Collect the errors of `finalize_task_arg`. Raised there, they would quote the lines that hold the value."""
        problems: list[str] = []
        yield problems
        if problems:
            raise AnsibleError("\n".join(problems))

    @classmethod
    def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: list[str]) -> Any:
        """Ansible's hook for templating an option, before the task runs."""
        if name not in cls.setting_names():
            return super().finalize_task_arg(name, value, templar, context)
        try:
            return evaluated(templar, PREFIX + name, value, f"the option {name}")
        except SlipwayError as error:
            context.append(str(error))
            return None

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        # This process is the task's own. By default it would spend a tenth of its time scanning what it imports.
        gc.set_threshold(YOUNG_OBJECTS)
        variables = task_vars or {}
        try:
            self._find_cluster_host(variables)
            with environment_restored():
                result = self.act(variables)
        except SlipwayError as error:
            result = {"failed": True, "msg": str(error)}
        return readable(result, self._task, variables)

    def _find_cluster_host(self, task_vars: dict[str, Any]) -> None:
        self.targets = Targets(task_vars)
        host = task_vars.get("inventory_hostname", LOCALHOST)
        self.cluster_host = self.targets.cluster_of(host) if task_vars.get(AS_CLUSTER_HOST) else host
        work_for(self.cluster_host if self.cluster_host in self.targets.listed else "")

    def variables_of(self, host: str, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Return the variables that this task would have on that host. hostvars lacks those of the play."""
        if host == task_vars.get("inventory_hostname", LOCALHOST):
            return task_vars
        manager = self._task.get_variable_manager()
        return dict(manager.get_vars(self._task.get_play(), manager._inventory.get_host(host), self._task))

    @abstractmethod
    def act(self, task_vars: dict[str, Any]) -> Result: ...

    @property
    def check(self) -> bool:
        return bool(self._task.check_mode)

    def say(self, line: str) -> None:
        Display().display(labelled(line))

    def warn(self, *lines: str) -> None:
        for line in lines:
            Display().warning(labelled(line))

    def execute_on_node(self, module: str, arguments: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        """Run a module on the machine. If its image has no suitable Python, use the one from user-data."""
        result = dict(self._execute_module(module, arguments, task_vars=task_vars))
        if found_no_python(result):
            fetched = with_interpreter(task_vars, paths.PYTHON)
            second = dict(self._execute_module(module, arguments, task_vars=fetched))
            return result if found_no_python(second) else second
        return result

    def own_options(self, defaults: Mapping[str, Any] | None = None) -> Result:
        """Refuse unknown options, and return those of `argument_spec`, checked and converted."""
        accepted = [*self.argument_spec, *self.setting_names()]
        if unknown := [name for name in self._task.args if name not in accepted]:
            raise SlipwayError("\n".join(describe_unknown(self.module_name(), str(name), accepted) for name in unknown))
        given = {name: value for name, value in self._task.args.items() if name in self.argument_spec}
        validator = ArgumentSpecValidator(self.argument_spec, mutually_exclusive=self.mutually_exclusive)
        checked = validator.validate({**(defaults or {}), **given})
        if checked.error_messages:
            raise SlipwayError("\n".join(checked.error_messages))
        return dict(checked.validated_parameters)

    @property
    def setting_options(self) -> dict[str, Any]:
        """The options of this task that stand for variables."""
        return stated(_untagged({name: self._task.args.get(name) for name in self.setting_names()}))

    def settings(self, variables: Mapping[str, Any], options: Mapping[str, Any] | None = None) -> Settings:
        """Return the settings of these variables, and over them of these options or else the task's."""
        # Ansible gives `environment:` to modules only. This process is the task's own.
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        add_to_environment(environment)
        options = self.setting_options if options is None else options
        chosen = {PREFIX + name: value for name, value in options.items()}
        names = (name for name in (*VARIABLES, FILE_VARIABLE) if name in variables and name not in chosen)
        # Other variables, and a manifest's template, see the options in place of their variables.
        visible: ChainMap[str, Any] = ChainMap(chosen, variables)  # type: ignore[arg-type]
        templar = self._templar.copy_with_new_env(available_variables=visible)
        given = {name: evaluated(templar, name, variables[name]) for name in names}
        settings = load_settings(_untagged(given), options)
        # The hop through the bastion does not get Ansible's --private-key by itself.
        key_file = settings.ssh_private_key_file or self._play_context.private_key_file or ""
        return replace(settings, ssh_private_key_file=str(key_file), render=Renderer(self._templar, visible))

    def operators_settings(self, task_vars: dict[str, Any], node: RoleNode | None) -> Settings:
        """Return the settings for a play on the machines, with the options of the task that has returned `node`.

        With many clusters, the variables are those of the machine's cluster. Otherwise what an earlier play set on
        localhost counts too.
        """
        options = json.loads(Path(node["options_file"]).read_text()) if node and "options_file" in node else {}
        variables: Mapping[str, Any]
        if self.targets.listed or task_vars.get(AS_CLUSTER_HOST):
            variables = self.variables_of(self.targets.cluster_of(self.cluster_host), task_vars)
        else:
            variables = ChainMap(task_vars, task_vars["hostvars"][LOCALHOST])
        return self.recalled(self.settings(variables, options))

    def recalled(self, settings: Settings) -> Settings:
        """Fill in, from the state store, the variables that the run leaves out."""
        if settings.offline:
            return settings
        # An offline run does not pay for this import.
        from .variables.memory import describe_kept, describe_overruled, recall

        settings = recall(settings)
        if settings.memory.kept:
            # Ansible shows a warning once in a run, however many tasks give it.
            self.warn(describe_kept(settings))
        if settings.memory.overruled:
            self.warn(describe_overruled(settings))
        return settings


class ClusterAction(SlipwayAction):
    """Works on the whole cluster, from the controller.

    The work is done in this process: a module could show no progress, and would cost a second for each call.
    """

    _requires_connection = False
    # If set, the action refuses slipway_offline, and names this as the reason.
    needs_cloud_for = ""
    # Whether it reads each thing once, until it writes or waits. One that has machines change the store must not.
    reads_once = False

    def act(self, task_vars: dict[str, Any]) -> Result:
        self.options = self.own_options()
        variables = self.variables_of(self.cluster_host, task_vars)
        settings = self.settings(variables)
        self._check_spelling({*variables, *settings.given}, copies_assets=settings.copy_assets)
        if settings.offline and self.needs_cloud_for:
            reason = f"slipway_offline is set, and {self.needs_cloud_for} needs the cloud."
            raise SlipwayError(f"{reason} Run plan.yml, or unset it.")
        with reading_once() if self.reads_once else nullcontext():
            return self._work_with_memory(self.recalled(settings))

    def _work_with_memory(self, settings: Settings) -> Result:
        reported = ""
        try:
            return self.work(settings)
        except SlipwayError as error:
            reported = str(error)
            raise
        finally:
            if settings.memory.failure not in reported:
                self.warn(f"No remembered variable is used: {settings.memory.failure}")

    def _check_spelling(self, names: set[str], *, copies_assets: bool) -> None:
        lines = misspellings(names)
        action = self.module_name()
        only_reads = action in READ_ONLY_ACTIONS or (action == "assets" and not copies_assets)
        if lines and not (only_reads or self.check):
            raise SlipwayError("\n".join([*lines, "Correct it or, if it is your own, rename it. Nothing was changed."]))
        self.warn(*lines)

    def open_cluster(self, settings: Settings) -> LiveCluster:
        # An action that needs no cloud does not pay for these imports.
        from ..access.live_cluster import open_cluster
        from .planning import require_plan

        return open_cluster(require_plan(settings), settings, self.say)

    def lock(self, store: Store) -> Lock:
        """Return the store's lock, not yet taken. Once taken, it is held until it is released or the playbook ends."""
        # An action that only reads does not pay for these imports.
        from ..state.lock.keeper import playbook_lock
        from ..state.lock.lock import NoLock

        return NoLock() if self.check else playbook_lock(store)

    @abstractmethod
    def work(self, settings: Settings) -> Result: ...
