"""The cluster's ssh_config and known_hosts, and commands run with them. People can use them too: ssh -F FILE ID."""

import selectors
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Semaphore
from typing import IO, cast

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.files import ensure_file, failing_as
from .log_lines import printable

# They override the user's own settings, so that a command has a new connection and no SSH agent.
ISOLATED = ("ControlPath=none", "ForwardAgent=no")
# With the advice for each. A machine that is still booting gives every other error.
FINAL_FAILURES = {
    "Host key verification failed": "Its host key is not the one that its console showed. Replace the machine.",
    "Permission denied": "Set slipway_ssh_private_key_file, or slipway_ssh_user if the image has another login.",
}
# The exit status of ssh itself.
SSH_FAILED = 255
# Enough for a jump that times out, a look at the cloud, and a second jump.
HELPER_SECONDS = 45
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
        """Its lines in the config. Keys are filed under the alias, since a fixed address outlives its instance."""
        return [f"HostName {self.address}", f"HostKeyAlias {self.alias}", f"User {self.user}"]


@dataclass(frozen=True)
class SshOptions:
    key_file: str = ""
    proxy_command: str = ""


def write_ssh_config(folder: Path, hosts: list[SshHost], given: SshOptions, helper: Path | None = None) -> Path:
    """`helper` is a shell script. ssh runs it as `key ALIAS` before it connects, and as `jump ALIAS TO` for a jump."""
    config = folder / "ssh_config"
    known_hosts = folder / "known_hosts"
    common = [f"UserKnownHostsFile {_quoted(known_hosts)}", *_COMMON]
    if given.key_file:
        key = Path(given.key_file).expanduser().absolute()
        common += [f"IdentityFile {_quoted(key)}", "IdentitiesOnly yes"]
    lines = []
    for host in hosts:
        options = [*host.options, *common]
        if helper:
            lines.append(f'Match originalhost {host.alias} exec "/bin/sh {_for_shell(helper)} key {host.alias}"')
        if host.via and helper:
            jump = f"ProxyCommand /bin/sh {_for_shell(helper)} jump {host.via} '[%h]:%p'"
            options = [f"ConnectTimeout {HELPER_SECONDS}", *options, jump]
        elif host.via:
            options.append(f"ProxyCommand ssh -F {_for_shell(config)} -o BatchMode=yes -W %h:%p {host.via}")
        elif given.proxy_command:
            options.append(f"ProxyCommand {given.proxy_command}")
        lines += [f"Host {host.alias}", *(f"  {option}" for option in options)]
    # The first value that ssh reads wins, so the user's own settings only fill in the rest.
    lines += ["Match all", "Include ~/.ssh/config"]
    with failing_as(f"Cannot write to {folder}", "Set slipway_work_dir."):
        ensure_file(known_hosts, "".join(f"{h.alias} {key}\n" for h in hosts for key in h.keys).encode(), 0o600)
        ensure_file(config, "\n".join([*lines, ""]).encode(), 0o600)
    return config


def ssh_arguments(host: SshHost, hosts: Mapping[str, SshHost], given: SshOptions) -> str:
    """Return a host's config as arguments that need no file, for an inventory that is stored. They need OpenSSH 8.5."""
    known = "".join(f"{host.alias} {key}\\n" for key in host.keys)
    options = [*host.options, "UserKnownHostsFile /dev/null", f'KnownHostsCommand /usr/bin/printf "{known}"', *_COMMON]
    if via := hosts.get(host.via):
        key = ["-i", given.key_file] if given.key_file else []
        jump = f"ssh {shlex.join([*key, '-o', 'BatchMode=yes'])} {ssh_arguments(via, hosts, given)}"
        options.append(f"ProxyCommand {jump.replace('%', '%%')} -W %h:%p {via.alias}")
    elif given.proxy_command:
        options.append(f"ProxyCommand {given.proxy_command}")
    return shlex.join(f"-o{option}" for option in options)


def run_ssh(
    config: Path | str, host: str, command: str, data: bytes, seconds: int | None = None, options: Iterable[str] = ()
) -> subprocess.CompletedProcess[bytes]:
    """Run a command on a host, with `data` as its input. The caller judges the exit status."""
    with _failures_named(seconds):
        line = _ssh_line(config, host, command, options)
        return subprocess.run(line, input=data, capture_output=True, timeout=seconds, check=False)


def run_ssh_in_turn(
    config: str, host: str, command: str, data: bytes, seconds: int, logins: Semaphore, arguments: Iterable[str]
) -> subprocess.CompletedProcess[bytes]:
    """Like `run_ssh`, on a new connection. It holds one of `logins` until it has logged in."""
    line = _ssh_line(config, host, f"echo; {command}", ISOLATED, arguments)
    pipe = subprocess.PIPE
    with _failures_named(seconds), ExitStack() as stack:
        with logins:
            process = stack.enter_context(subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe))
            stack.callback(process.kill)
            with selectors.DefaultSelector() as selector:
                selector.register(cast(IO[bytes], process.stdout), selectors.EVENT_READ)
                selector.select(seconds)
        output, errors = process.communicate(data, seconds)
        return subprocess.CompletedProcess(line, process.returncode, output, errors)


def _ssh_line(
    config: Path | str, host: str, command: str, options: Iterable[str], more: Iterable[str] = ()
) -> list[str]:
    flags = [f"-o{option}" for option in ("BatchMode=yes", "RequestTTY=no", *options)]
    return ["ssh", "-F", str(config), *flags, *more, host, command]


@contextmanager
def _failures_named(seconds: int | None) -> Iterator[None]:
    try:
        yield
    except subprocess.TimeoutExpired:
        raise SlipwayError(f"SSH gave no answer in {seconds} s") from None
    except OSError as error:
        raise SlipwayError(f"ssh cannot be run here: {error.strerror}") from None


def why_failed(done: subprocess.CompletedProcess[bytes]) -> str:
    complaints = done.stderr.decode(errors="replace").strip().splitlines()
    return printable(" ".join(complaints[-2:])) or f"ssh ended with status {done.returncode}"


def _for_shell(path: Path) -> str:
    return shlex.quote(str(path)).replace("%", "%%")


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
