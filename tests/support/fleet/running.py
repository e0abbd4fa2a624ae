"""A fleet from its start to its end."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Object

from support.fleet.feeds import cloud_of, kube_of
from support.fleet.manifest import Shape, manifest, workloads
from support.fleet.ssh import Door
from support.lab import REPOSITORY, Lab, clean_environment, eventually, running_lab
from support.meter import Cost, metered

# kubenet takes a route for each node. AWS stops at 1,000, which is a few too few for 1,000 workers.
QUOTAS = {"L-93826ACB": 2000}
BUILD_SECONDS = 900


@dataclass(frozen=True)
class Run:
    cost: Cost
    calls: int
    # The connections that it tried, by `host` and `stand-in`.
    ssh: Counter[str]
    output: str
    failure: str


@dataclass
class Fleet:
    lab: Lab
    manifest: Path
    shape: Shape
    stand_ins: subprocess.Popen[bytes]

    def set_times(self, boot_seconds: float, eviction_seconds: float) -> None:
        self.stand_ins.stdin.write(f"{boot_seconds} {eviction_seconds}\n".encode())
        self.stand_ins.stdin.flush()

    def describe(self, shape: Shape) -> None:
        """Change the manifest, and nothing else."""
        self.shape = shape
        self.manifest.write_text(manifest(shape))

    def workers(self) -> set[str]:
        return {instance["id"] for instance in cloud_of(self.lab.home).get("stand-ins")["instances"]}

    def measure(self, line: list[str], seconds: float) -> Run:
        """Run a command after `. lab/env`, for `seconds` at most."""
        door = Door(self.lab.home)
        before = door.attempts()
        self.lab.control("DELETE", "calls")
        cost, output, failure = metered(self.lab.in_its_shell(*line), seconds=seconds)
        # The control plane makes calls of its own.
        calls = sum(call["caller"] == "operator" for call in self.lab.control("GET", "calls"))
        return Run(cost, calls, door.attempts() - before, output, failure)

    def build(self) -> None:
        """Apply the manifest, give the workers their pods, and wait until all of them run."""
        self.lab.site(slipway_use_ssh=False, slipway_timeout=BUILD_SECONDS)
        kube = kube_of(self.lab.home)
        for resource in workloads(self.shape):
            kube.apply(resource)
        eventually(lambda: all(map(_is_whole, kube.items("/apis/apps/v1/deployments"))), BUILD_SECONDS)


def _is_whole(deployment: Object) -> bool:
    return deployment["status"].get("readyReplicas") == deployment["spec"]["replicas"]


@contextmanager
def running_fleet(folder: Path, shape: Shape, boot_seconds: float, eviction_seconds: float) -> Iterator[Fleet]:
    """Build a fleet, with the manifest `cluster.yaml` and the lab `lab` in a folder, and take it down afterwards."""
    file, home = folder / "cluster.yaml", folder / "lab"
    file.write_text(manifest(shape))
    with running_lab(home, file) as lab, (folder / "stand-ins.log").open("w") as log:
        cloud_of(home).send("PUT", "stand-ins")
        cloud_of(home).send("PUT", "quotas", QUOTAS)
        settings = lab.settings
        settings["slipway_ssh_proxy_command"] = Door(home).in_front_of(settings["slipway_ssh_proxy_command"])
        # Slipway knows AWS's limit of routes, and refuses more whatever the quota says.
        settings["slipway_ignore_flows"] = ["quotas"]
        (home / "settings.json").write_text(json.dumps(settings))
        times = (boot_seconds, eviction_seconds, shape.lease_seconds)
        line = [sys.executable, "-m", "support.fleet.stand_ins", str(home), *map(str, times)]
        environment = clean_environment() | {"PYTHONPATH": os.pathsep.join(("collections", "extensions/lab", "tests"))}
        # It ends when its input is closed, so it cannot outlive this process.
        with subprocess.Popen(line, cwd=REPOSITORY, env=environment, stdin=subprocess.PIPE, stderr=log) as stand_ins:
            fleet = Fleet(lab, file, shape, stand_ins)
            fleet.build()
            yield fleet
