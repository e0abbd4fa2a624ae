"""What Ansible's variables and settings say about logging in to a machine, for code that runs ssh itself."""

import os
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ansible import constants
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.loader import become_loader, connection_loader

from ....module_utils.common.contract import paths

IMAGES_PYTHON = "/usr/bin/python3"
_SSH = ("ssh", "ansible.builtin.ssh")
_SUDO = ("sudo", "ansible.builtin.sudo")
# With another value than the default, these take Ansible's own plugins.
_ONLY_ANSIBLES = (
    *("password", "private_key", "pkcs11_provider", "ssh_executable"),
    *("become_pass", "become_user", "become_exe", "become_flags", "sudo_chdir"),
)


@dataclass(frozen=True)
class Login:
    ssh_arguments: tuple[str, ...] = ()
    python: str = IMAGES_PYTHON

    @property
    def command(self) -> str:
        """The shell's line that runs its standard input in Python, as root."""
        # A machine has fetched a Python only if its image's will not do.
        has_chosen = "false" if self.python == IMAGES_PYTHON else 'command -v "$1" >/dev/null'
        return (
            f"set -- {shlex.join(shlex.split(self.python))}; "
            f"[ ! -x {paths.PYTHON} ] || {has_chosen} || set -- {paths.PYTHON}; "
            'if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi'
        )


def login_of(variables: Mapping[str, Any], template: Callable[[Any], Any], keywords: Mapping[str, Any]) -> Login | None:
    """Return None unless plain ssh and sudo do what Ansible would. `keywords` are the task's, and the passwords."""

    def variable(name: str, default: object) -> Any:
        return template(variables.get(name, default))

    ssh, changed = _options(connection_loader, "connection", "ssh", variables, template, keywords)
    changed |= _options(become_loader, "become", "sudo", variables, template, keywords)[1]
    is_plain = (
        variable("ansible_connection", "ssh") in _SSH
        and variable("ansible_become_method", keywords["become_method"]) in _SUDO
        and boolean(variable("ansible_become", True), strict=False)
        and ssh["host"] == variables["inventory_hostname"]
        and not (keywords["password"] or keywords["become_pass"])
        and changed.isdisjoint(_ONLY_ANSIBLES)
    )
    if not is_plain:
        return None
    key = os.path.expanduser(ssh["private_key_file"] or "")
    named = {"Port": ssh["port"], "IdentityFile": key, "User": ssh["remote_user"]}
    # In Ansible's order, since the first value that ssh reads wins.
    arguments = (
        *shlex.split(ssh["ssh_args"] or ""),
        *(f'-o{name}="{value}"' for name, value in named.items() if value),
        *shlex.split(ssh["ssh_common_args"] or ""),
        *shlex.split(ssh["ssh_extra_args"] or ""),
    )
    python = str(variable("ansible_python_interpreter", IMAGES_PYTHON))
    return Login(arguments, IMAGES_PYTHON if python.startswith("auto") else python)


def _options(
    loader: Any,
    kind: str,
    name: str,
    variables: Mapping[str, Any],
    template: Callable[[Any], Any],
    keywords: Mapping[str, Any],
) -> tuple[dict[str, Any], set[str]]:
    """Return a plugin's options, and the names of those that are set to something other than their default."""
    # Loading it makes its options known.
    loader.get(name, class_only=True)
    config = vars(constants)["config"]
    given = {key: template(variables[key]) for key in config.get_plugin_vars(kind, name) if key in variables}
    options = config.get_plugin_options(kind, name, keys=keywords, variables=given)
    defined = config.get_configuration_definitions(kind, name)
    return options, {key for key, value in options.items() if value and value != defined[key].get("default")}
