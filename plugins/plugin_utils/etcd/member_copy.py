"""A member's own copy of the state store, reached by SSH."""

from __future__ import annotations

import shlex
import subprocess
from posixpath import dirname

from ...module_utils.errors import SlipwayError
from ...module_utils.nodeup.paths import STORE_COPY

# A login script may print before it.
MARK = "slipway-output:"
ABSENT = 44


class MemberCopy:
    def __init__(self, ssh_config: str, host: str) -> None:
        self.url = f"{host}:{STORE_COPY}"
        self._ssh = ["ssh", "-F", ssh_config, "-oBatchMode=yes", "-T", host]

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
        command = ["sudo", "-n", "sh", "-ec", f"cd {STORE_COPY}; echo {MARK}; {script}", "sh", *paths]
        try:
            done = subprocess.run([*self._ssh, shlex.join(command)], input=data, capture_output=True, check=False)
        except OSError as error:
            raise SlipwayError(f"ssh cannot be run here: {error.strerror}") from None
        if done.returncode not in (0, ABSENT):
            complaints = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
            raise SlipwayError(f"Cannot use {self.url}/{paths[0]} by SSH: {complaints[-1]}")
        return None if done.returncode else done.stdout.partition(f"{MARK}\n".encode())[2]

    def list(self, folder: str) -> list[str]:
        found = self._run(f'[ -d "$1" ] || exit {ABSENT}; find "$1" -type f ! -name ".*"', f"./{folder}") or b""
        return sorted(line.removeprefix("./") for line in found.decode().splitlines())
