"""Running node/probe.py on a sample of the machines, over SSH."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from ....module_utils.common.errors import SlipwayError
from ....module_utils.node.probe import MARK
from ...access.log_lines import printable
from ...access.ssh import write_ssh_config
from ...core.settings import Settings
from ...core.waiting import each
from ...model.boot.program import source
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.machine import Machine
from .sample import Sample, take_sample

T = TypeVar("T")

SSH_SECONDS = 35
_SSH_OPTIONS = ("BatchMode=yes", "ConnectTimeout=6", "ControlPath=none", "ForwardAgent=no", "RequestTTY=no")


class SshProbes:
    def __init__(self, cloud: Cloud, plan: Plan, settings: Settings) -> None:
        self._cloud = cloud
        self._plan = plan
        self._settings = settings

    @cached_property
    def sample(self) -> Sample:
        try:
            return take_sample(self._cloud, self._plan, self._settings) if self._settings.probe_hosts else Sample()
        except SlipwayError as error:
            return Sample(unreached={self._plan.cluster.name: str(error)})

    def to_each(self, visit: Callable[[Path, Machine], T]) -> list[T]:
        """`visit` is given an SSH config, too."""
        if not self.sample.machines:
            return []
        with tempfile.TemporaryDirectory() as folder:
            config = write_ssh_config(Path(folder), self.sample.ssh, self._settings)
            return each(partial(visit, config), self.sample.machines)

    def read(self, file: str) -> list[tuple[Machine, str]]:
        """Return the file of each machine that can be reached and has it. The probes tell of the others."""

        def read(config: Path, machine: Machine) -> tuple[Machine, str]:
            try:
                return machine, str(ask(config, machine.id, {"file": file})["file"])
            except (SlipwayError, ValueError, LookupError, TypeError):
                return machine, ""

        return [(machine, text) for machine, text in self.to_each(read) if text]


def ask(config: Path, alias: str, request: dict[str, Any]) -> Any:
    program = f"{source('node/probe.py')}\nmain({json.dumps(request)!r})\n"
    command = ["ssh", "-F", str(config), *(f"-o{option}" for option in _SSH_OPTIONS), alias, "python3 -IB -"]
    try:
        done = subprocess.run(command, input=program.encode(), capture_output=True, timeout=SSH_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise SlipwayError(f"SSH gave no answer in {SSH_SECONDS} s") from None
    except OSError as error:
        raise SlipwayError(f"ssh cannot be run here: {error.strerror}") from None
    # A login script may print, too.
    _, mark, answer = done.stdout.decode(errors="replace").rpartition(f"\n{MARK}")
    if not mark:
        complaints = done.stderr.decode(errors="replace").strip().splitlines()
        raise SlipwayError(printable(" ".join(complaints[-2:])) or f"ssh ended with status {done.returncode}")
    return json.loads(answer.partition("\n")[0])
