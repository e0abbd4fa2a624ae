"""Starting, asking and ending a lab's daemon."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from slipway_lab.errors import LabError
from slipway_lab.paths import Paths, cache_dir
from slipway_lab.sandbox.cgroup import Cgroup
from slipway_lab.sandbox.userns import BASE_UID
from slipway_lab.shell import SYSTEM_PATH
from slipway_lab.site import Site

# In the environment of the daemon and what it starts: how they are known when the lab has no cgroup.
MARKER = "SLIPWAY_LAB_STATE"


def ask(paths: Paths) -> dict[str, Any] | None:
    """Return the status, once the lab has caught up with the cloud API. None means that it does not run."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(600)
        try:
            connection.connect(str(paths.control))
            with connection.makefile() as stream:
                answer = stream.read()
        except (FileNotFoundError, ConnectionError):
            return None
        except TimeoutError as error:
            raise LabError("The lab does not answer. See `lab.py logs`, or end it with `lab.py down`.") from error
    return dict(json.loads(answer)) if answer else None


def start(paths: Paths, site: Site, delay: float, api_only: bool) -> dict[str, Any]:
    paths.state.parent.mkdir(exist_ok=True)
    paths.check_state_parent()
    paths.state.mkdir(mode=0o750)
    paths.logs.mkdir()
    paths.site.write_text(site.dumps())
    command = [sys.executable, "-m", "slipway_lab.daemon", f"--dir={paths.home}", f"--delay={delay}"]
    if api_only:
        command.append("--api-only")
    else:
        os.chown(paths.state, 0, BASE_UID)
        name = f"slipway-lab-{paths.state.name}"
        (paths.state / "cgroup").write_text(str(Cgroup.current().path / name))
        command = [*Cgroup.current().child(name).enter(), *command]
    # Listening before the daemon exists, the socket holds our question until the lab is ready, or has died.
    with socket.socket(socket.AF_UNIX) as control, (paths.logs / "lab.log").open("ab") as log:
        control.bind(str(paths.control))
        control.listen()
        process = subprocess.Popen(
            [*command, f"--control={control.fileno()}"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=_environment(paths),
            cwd="/",
            pass_fds=[control.fileno()],
            start_new_session=True,
        )
    (paths.state / "session").write_text(str(process.pid))
    status = ask(paths)
    if not status or status["error"]:
        raise LabError(f"The lab did not start.\n{(paths.logs / 'lab.log').read_text().strip()[-3000:]}")
    return status


def stop(paths: Paths) -> None:
    """End whatever is left of the lab, and remove its state. Its mounts and namespaces end with its processes."""
    if not paths.state.exists():
        return
    if (paths.state / "cgroup").exists():
        Cgroup(Path((paths.state / "cgroup").read_text())).destroy()
    elif (paths.state / "session").exists():
        group = int((paths.state / "session").read_text())
        while members := _members(group, paths):
            for pid in members:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)
    shutil.rmtree(paths.state)


def _members(group: int, paths: Paths) -> list[int]:
    """Return the living processes of the daemon's group. The marker tells them from others with reused ids."""
    marker, found = f"{MARKER}={paths.state}".encode(), []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.getpgid(int(folder.name)) == group and marker in (folder / "environ").read_bytes().split(b"\0"):
                found.append(int(folder.name))
    return found


def _environment(paths: Paths) -> dict[str, str]:
    """Leave out the user's proxies and AWS settings."""
    return {
        **{name: value for name, value in os.environ.items() if name in ("PYTHONDONTWRITEBYTECODE", "LD_LIBRARY_PATH")},
        "PATH": SYSTEM_PATH,
        "LANG": "C.UTF-8",
        "HOME": str(paths.state),
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "AWS_EC2_METADATA_DISABLED": "true",
        "SLIPWAY_LAB_CACHE": str(cache_dir()),
        MARKER: str(paths.state),
    }
