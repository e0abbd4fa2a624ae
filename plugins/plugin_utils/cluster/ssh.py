"""An ssh_config and a known_hosts file for the cluster. People can use them too: ssh -F FILE INSTANCE_ID."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.errors import SlipwayError
from ...module_utils.files import ensure_file
from ..settings import Settings


@dataclass(frozen=True)
class SshHost:
    alias: str
    address: str
    user: str
    keys: list[str]
    # The alias of the host to jump through.
    via: str = ""


def write_ssh_config(folder: Path, hosts: list[SshHost], settings: Settings) -> Path:
    config, known_hosts = folder / "ssh_config", folder / "known_hosts"
    common = [
        f"UserKnownHostsFile {_quoted(known_hosts)}",
        "GlobalKnownHostsFile /dev/null",
        "StrictHostKeyChecking yes",
        "CheckHostIP no",
        "UpdateHostKeys no",
        "ConnectTimeout 10",
        "ServerAliveInterval 15",
    ]
    if settings.ssh_private_key_file:
        key = Path(settings.ssh_private_key_file).expanduser().absolute()
        common += [f"IdentityFile {_quoted(key)}", "IdentitiesOnly yes"]
    lines = []
    for host in hosts:
        # A fixed address gets a new key with each instance, so keys are filed under the alias.
        options = [f"HostName {host.address}", f"HostKeyAlias {host.alias}", f"User {host.user}", *common]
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


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
