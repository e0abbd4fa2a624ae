"""`python -m slipway_lab.daemon`: started by `lab.py up`, and ended by `lab.py down`."""

import argparse
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from slipway_lab.backchannel import Backchannel
from slipway_lab.errors import LabError
from slipway_lab.paths import Paths
from slipway_lab.shell import say
from slipway_lab.site import Site


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--delay", type=float, required=True)
    parser.add_argument("--control", type=int, required=True, help="descriptor of the listening control socket")
    parser.add_argument("--api-only", action="store_true")
    arguments = parser.parse_args()
    paths = Paths.of(arguments.dir)
    cloud, process = start_cloud(paths, arguments.delay)

    openstack = None
    if Site.load(paths.site).on_openstack:
        from slipway_lab.daemon.openstack import OpenStack

        openstack = OpenStack(paths, arguments.delay, arguments.api_only)

    # Imported only now, so that the cloud API starts meanwhile on another core.
    from slipway_lab.daemon.supervisor import Supervisor

    supervisor = Supervisor(paths, cloud, openstack, arguments.delay, arguments.api_only)
    await_cloud(paths, cloud, process)
    supervisor.run(socket.socket(fileno=arguments.control))


def start_cloud(paths: Paths, delay: float) -> tuple[Backchannel, subprocess.Popen[bytes]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "slipway_lab.cloud", f"--port={port}", f"--delay={delay}"]
    command += [f"--manifest={Site.load(paths.site).manifest}", f"--ssh-public-key={paths.ssh_public_key}"]
    with (paths.logs / "cloud.log").open("wb") as log:
        return Backchannel(port), subprocess.Popen(command, stdout=log, stderr=log)


def await_cloud(paths: Paths, cloud: Backchannel, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        try:
            cloud.get("ready")
        except LabError:
            time.sleep(0.1)
        else:
            return
    raise LabError(f"The cloud API did not start: {(paths.logs / 'cloud.log').read_text().strip()[-1500:]}")


if __name__ == "__main__":
    os.umask(0o022)
    try:
        main()
    except LabError as error:
        say(str(error))
        sys.exit(1)
