"""A folder on a control-plane node, reached by SSH: its copy of the state store, or an etcd volume with backups."""

from __future__ import annotations

import shlex
from posixpath import dirname

from ....module_utils.common.contract.paths import STORE_COPY
from ....module_utils.common.errors import SlipwayError
from ....module_utils.node.nodeup.volumes import mount_point
from ...access.ssh import run_ssh

# A login script may print before it.
MARK = "slipway-output:"
ABSENT = 44


class RemoteFolder:
    def __init__(self, ssh_config: str, host: str, root: str = STORE_COPY) -> None:
        self.url = f"{host}:{root}"
        self._ssh_config = ssh_config
        self._host = host
        self._root = root

    def volumes(self) -> list[RemoteFolder]:
        """Return the node's etcd volumes."""
        output = self._run(f'for volume in {mount_point("*")}; do [ ! -d "$volume" ] || echo "$volume"; done', ".")
        return [RemoteFolder(self._ssh_config, self._host, root) for root in (output or b"").decode().split()]

    def get(self, path: str) -> bytes | None:
        return self._run(f'[ -e "$1" ] || exit {ABSENT}; cat "$1"', path)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        keep = "" if replace else f'[ ! -e "$1" ] || exit {ABSENT}; '
        # A connection that breaks looks like the end of the data.
        write = f'mkdir -p "$2"; umask 077; cat >"$2/.draft"; [ "$(wc -c <"$2/.draft")" -eq {len(data)} ]'
        return self._run(f'{keep}{write}; mv "$2/.draft" "$1"', path, dirname(path), data=data) is not None

    def delete(self, path: str) -> None:
        self._run('rm -f "$1"; rmdir -p "$2" 2>/dev/null || true', path, dirname(path))

    def _run(self, script: str, *paths: str, data: bytes = b"") -> bytes | None:
        command = ["sudo", "-n", "sh", "-ec", f"cd {shlex.quote(self._root)}; echo {MARK}; {script}", "sh", *paths]
        done = run_ssh(self._ssh_config, self._host, shlex.join(command), data)
        if done.returncode not in (0, ABSENT):
            complaints = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
            raise SlipwayError(f"Cannot use {self.url}/{paths[0]} by SSH: {complaints[-1]}")
        return None if done.returncode else done.stdout.partition(f"{MARK}\n".encode())[2]

    def list(self, folder: str) -> list[str]:
        output = self._run(f'[ -d "$1" ] || exit {ABSENT}; find "$1" -type f ! -name ".*"', f"./{folder}") or b""
        return sorted(line.removeprefix("./") for line in output.decode().splitlines())
