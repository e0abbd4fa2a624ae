"""The running services of one lab."""

import json
import os
import select
import shutil
import socket
import subprocess
import threading
from pathlib import Path

from slipway_lab.assets import openstack as assets
from slipway_lab.backchannel import Backchannel
from slipway_lab.errors import LabError
from slipway_lab.openstack import catalog, config, database
from slipway_lab.paths import Paths

# The services that tell when their database has changed.
FOLLOWED = ("nova", "neutron", "cinder", "octavia", "designate")


class Deployment:
    def __init__(self, paths: Paths, delay: float, api_only: bool) -> None:
        # Linux shares the CPU out by session, and each unit in a host has one. Without hosts, `down` needs one group.
        self._own_sessions = not api_only
        self._logs, self._folder, self._delay = paths.logs, paths.state / "openstack", delay
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        listeners = {name: socket.create_server(("127.0.0.1", 0), backlog=256) for name in catalog.SERVICES}
        self.ports: dict[str, int] = {name: listener.getsockname()[1] for name, listener in listeners.items()}
        self._folder.mkdir(mode=0o700)
        for name in ("changes", "consoles", "reboots"):
            (self._folder / name).mkdir()
        config.write(self._folder, assets.venv(), self.ports)
        shutil.copytree(assets.databases(), self._folder / "db")
        # What the daemon was started with marks its processes.
        self._environment = dict(os.environ) | config.environment(assets.venv(), self._folder)
        # Otherwise Neutron's new process title overwrites that mark.
        self._environment["SPT_NOENV"] = "1"
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self._processes["mariadb"] = database.start(self._folder, self._logs / "mariadb.log", self._environment)
        for name, listener in listeners.items():
            threading.Thread(target=self._start, args=(name, listener), daemon=True).start()

    def backchannel(self, service: str) -> Backchannel:
        return Backchannel(self.ports[service], timeout=600)

    def check(self) -> None:
        for name, process in list(self._processes.items()):
            if process.poll() is not None:
                raise LabError(f"{name} has ended: {(self._logs / f'{name}.log').read_text().strip()[-2000:]}")

    def versions(self) -> dict[str, int]:
        """Return how often each service has changed its database."""
        return dict.fromkeys(FOLLOWED, 0) | self._tallies("changes")

    def reboots(self) -> dict[str, int]:
        return self._tallies("reboots")

    def console(self, server: str) -> Path:
        """Return the file that Nova gives as a server's console log."""
        return self._folder / "consoles" / server

    def _tallies(self, kind: str) -> dict[str, int]:
        return {file.name: file.stat().st_size for file in (self._folder / kind).iterdir()}

    def _start(self, name: str, listener: socket.socket) -> None:
        with listener:
            if catalog.SERVICES[name].on_demand:
                select.select([listener], [], [])
            launch = json.dumps({"descriptor": listener.fileno(), "ports": self.ports, "delay": self._delay})
            with (self._logs / f"{name}.log").open("ab") as log:
                self._processes[name] = subprocess.Popen(
                    ["python", "-m", "slipway_lab.openstack.services", name, launch],
                    cwd=self._folder,
                    env=self._environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[listener.fileno()],
                    start_new_session=self._own_sessions,
                )
