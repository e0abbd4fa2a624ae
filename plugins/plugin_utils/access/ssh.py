"""An ssh_config and a known_hosts file for the cluster. People can use them too: ssh -F FILE INSTANCE_ID."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.files import ensure_file
from ..core.settings import Settings

_COMMON = (
    "GlobalKnownHostsFile /dev/null",
    "StrictHostKeyChecking yes",
    "CheckHostIP no",
    "UpdateHostKeys no",
    "ConnectTimeout 10",
    "ServerAliveInterval 15",
)


@dataclass(frozen=True)
class SshHost:
    alias: str
    address: str
    user: str
    keys: list[str]
    # The alias of the host to jump through.
    via: str = ""

    @property
    def options(self) -> list[str]:
        """A fixed address gets a new key with each instance, so keys are filed under the alias."""
        return [f"HostName {self.address}", f"HostKeyAlias {self.alias}", f"User {self.user}"]


def write_ssh_config(folder: Path, hosts: list[SshHost], settings: Settings) -> Path:
    config = folder / "ssh_config"
    known_hosts = folder / "known_hosts"
    common = [f"UserKnownHostsFile {_quoted(known_hosts)}", *_COMMON]
    if settings.ssh_private_key_file:
        key = Path(settings.ssh_private_key_file).expanduser().absolute()
        common += [f"IdentityFile {_quoted(key)}", "IdentitiesOnly yes"]
    lines = []
    for host in hosts:
        options = [*host.options, *common]
        if host.via:
            path = shlex.quote(str(config)).replace("%", "%%")
            options.append(f"ProxyCommand ssh -F {path} -o BatchMode=yes -W %h:%p {host.via}")
        elif settings.ssh_proxy_command:
            options.append(f"ProxyCommand {settings.ssh_proxy_command}")
        lines += [f"Host {host.alias}", *(f"  {option}" for option in options)]
    # The first value that ssh reads wins, so the user's own settings only fill in the rest.
    lines += ["Match all", "Include ~/.ssh/config"]
    try:
        ensure_file(known_hosts, "".join(f"{h.alias} {key}\n" for h in hosts for key in h.keys).encode(), 0o600)
        ensure_file(config, "\n".join([*lines, ""]).encode(), 0o600)
    except OSError as error:
        raise SlipwayError(f"Cannot write to {folder}: {error.strerror}. Set slipway_work_dir.") from None
    return config


def ssh_arguments(host: SshHost, hosts: list[SshHost], settings: Settings) -> str:
    """Say the same with no file, for an inventory that is stored. It needs OpenSSH 8.5."""
    known = "".join(f"{host.alias} {key}\\n" for key in host.keys)
    options = [*host.options, "UserKnownHostsFile /dev/null", f'KnownHostsCommand /usr/bin/printf "{known}"', *_COMMON]
    if via := next((one for one in hosts if one.alias == host.via), None):
        key = ["-i", settings.ssh_private_key_file] if settings.ssh_private_key_file else []
        jump = f"ssh {shlex.join([*key, '-o', 'BatchMode=yes'])} {ssh_arguments(via, hosts, settings)}"
        options.append(f"ProxyCommand {jump.replace('%', '%%')} -W %h:%p {via.alias}")
    elif settings.ssh_proxy_command:
        options.append(f"ProxyCommand {settings.ssh_proxy_command}")
    return shlex.join(f"-o{option}" for option in options)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
