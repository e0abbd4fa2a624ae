"""A run is known by its process, so that a later one on the same machine can tell at once that it has ended."""

import getpass
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Runner:
    playbook: str
    user: str
    host: str
    pid: int
    # Where `pid` means this process: containers share host names and number their processes apart.
    pid_space: str
    # Tells it from a later process with the same number. Empty where the system does not say.
    birth: str

    @classmethod
    def of(cls, pid: int, playbook: str) -> Self:
        return cls(playbook, login(), socket.gethostname(), pid, _pid_space(), _status(pid)[1])

    def __str__(self) -> str:
        return f"{self.playbook}, run by {self.user} on {self.host} (process {self.pid})"

    def has_ended(self) -> bool:
        """Whether the process is gone. False whenever this machine cannot tell."""
        if (self.host, self.pid_space) != (socket.gethostname(), _pid_space()):
            return False
        try:
            os.kill(self.pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        state, birth = _status(self.pid)
        return state == "Z" or birth not in ("", self.birth)


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def _pid_space() -> str:
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    return ""


def _status(pid: int) -> tuple[str, str]:
    """Return the process's state and start time."""
    with suppress(OSError, IndexError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return fields[0], fields[19]
    return "", ""
