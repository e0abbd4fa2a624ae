"""The role worker's two steps on many machines at once. Ansible would take as many as it has forks, or one."""

import json
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from threading import Lock, Semaphore
from typing import Any

from ....module_utils.common.contract.report import fingerprint
from ....module_utils.common.errors import SlipwayError
from ...access.ssh import SSH_FAILED, run_ssh_in_turn, why_failed
from ...access.ssh_commands import SECONDS
from ...core.waiting import THREADS, Say
from ...state.role_node import RoleNode
from ..action import Result, explained
from .logins import Login
from .nodeup_run import fallen_silent, follow_nodeup, start_of
from .pushed_files import describe_held, push_arguments, pushed_files, series_of

# Each holds three pipes, and macOS allows a process 256 files.
AT_ONCE = 64
RETRY_SECONDS = 2
# Returns the program that runs a module with these arguments, for Python's standard input.
Packer = Callable[[str, dict[str, Any]], bytes]


class _NoAnswerError(SlipwayError):
    pass


class FanOut:
    def __init__(self, nodes: Mapping[str, RoleNode], ssh_config: str, pack: Packer, timeout: int, say: Say) -> None:
        """`nodes` has the config of each group."""
        self._ssh_config = ssh_config
        self._timeout = timeout
        self._say = say
        self._nodes = nodes
        self._pushes = {
            group: pack("node_files", push_arguments(pushed_files(node), series_of(node)))
            for group, node in nodes.items()
        }
        self._pack_unit = cache(lambda start, wait: pack("nodeup_unit", {"start": start, "wait": wait}))
        # Ansible's code is not made for threads.
        self._packing = Lock()
        # A bastion's sshd drops connections once ten are logging in.
        self._logins = Semaphore(THREADS)

    def update(self, hosts: Mapping[str, str], logins: Mapping[str, Login]) -> dict[str, Result]:
        """`hosts` has the group of each. Only those in `logins` are updated."""
        groups = [hosts[host] for host in logins]
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return dict(zip(logins, pool.map(self._update, logins, groups, logins.values()), strict=True))

    def _update(self, host: str, group: str, login: Login) -> Result:
        node = self._nodes[group]
        try:
            pushed = explained(self._run(host, login, self._pushes[group]), host)
        except _NoAnswerError as error:
            return {"failed": True, "msg": f"SSH does not reach {host}: {error}"}
        if pushed.get("failed"):
            return pushed
        if pushed["held"]:
            return {"failed": True, "msg": describe_held(host, series_of(node))}
        start = start_of(restart=pushed["changed"])
        wanted = fingerprint(str(node["kube_env"]))
        status = follow_nodeup(partial(self._call, host, login), host, wanted, start, self._timeout, self._say)
        return status if status.get("failed") else {"changed": pushed["changed"] or bool(status["changes"])}

    def _call(self, host: str, login: Login, arguments: dict[str, Any]) -> Result:
        with self._packing:
            program = self._pack_unit(**arguments)
        try:
            return self._run(host, login, program)
        except _NoAnswerError as error:
            return fallen_silent(host, error)

    def _run(self, host: str, login: Login, program: bytes) -> Result:
        """Both modules are safe to repeat, and among so many connections one may well break."""
        with suppress(_NoAnswerError):
            return self._run_once(host, login, program)
        time.sleep(RETRY_SECONDS)
        return self._run_once(host, login, program)

    def _run_once(self, host: str, login: Login, program: bytes) -> Result:
        try:
            done = run_ssh_in_turn(
                self._ssh_config, host, login.command, program, SECONDS, self._logins, login.ssh_arguments
            )
        except SlipwayError as error:
            raise _NoAnswerError(str(error)) from None
        if done.returncode == SSH_FAILED:
            raise _NoAnswerError(why_failed(done))
        # A login script may print, too.
        for line in reversed(done.stdout.splitlines()):
            if line.startswith(b"{"):
                with suppress(ValueError):
                    return dict(json.loads(line))
        return {"failed": True, "msg": why_failed(done), "module_stderr": done.stderr.decode(errors="replace")}
