"""A user namespace whose root is nobody in particular outside."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slipway_lab.errors import LabError

# Above the ranges that useradd and systemd hand out. The cached image's files belong to this range.
BASE_UID = 1_900_000_000
UID_COUNT = 65536


def enter(pid: int) -> list[str]:
    """Return the prefix that runs a command as root of the namespaces that a process is in."""
    return ["nsenter", f"--target={pid}", "--user", "--net", "--mount"]


def hand_over(path: Path, uid: int = 0) -> None:
    """Give a file to a user of the namespace."""
    os.chown(path, BASE_UID + uid, BASE_UID + uid, follow_symlinks=False)


@contextmanager
def fresh_namespaces() -> Iterator[int]:
    """Yield a process in new user, network and mount namespaces. They last while anything is in them."""
    command = ["unshare", "--user", "--net", "--mount", "sh", "-c", "echo; read _"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True) as anchor:
        assert anchor.stdout
        if complaint := anchor.stdout.readline().strip():
            raise LabError(complaint)
        try:
            for table in ("uid_map", "gid_map"):
                Path(f"/proc/{anchor.pid}/{table}").write_text(f"0 {BASE_UID} {UID_COUNT}\n")
        except OSError as error:
            raise LabError(f"uid {BASE_UID} cannot be mapped into a user namespace ({error.strerror})") from error
        yield anchor.pid
