"""Helm only renders. It keeps no release, and runs no hook."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ...common.contract.node_config import AddOnConfig
from ...common.errors import SlipwayError
from .documents import AddOnError

TIMEOUT_SECONDS = 90


@dataclass(frozen=True)
class Helm:
    program: str
    kubernetes_version: str
    # Through it a chart looks up the certificates that it made before, and so keeps them.
    kubeconfig: str

    def render(self, addon: AddOnConfig, chart: Path, api_versions: list[str]) -> bytes:
        command = [
            *(self.program, "template", addon["name"], str(chart), "--values=-", "--include-crds", "--no-hooks"),
            f"--namespace={addon['namespace']}",
            f"--kube-version={self.kubernetes_version}",
        ]
        if self.kubeconfig:
            command += [f"--kubeconfig={self.kubeconfig}", "--dry-run=server"]
        command += [f"--api-versions={version}" for version in api_versions]
        with tempfile.TemporaryDirectory() as home:
            try:
                done = subprocess.run(
                    command,
                    input=json.dumps(addon["values"], ensure_ascii=False).encode(),
                    env={"HOME": home, "PATH": os.defpath},
                    capture_output=True,
                    timeout=TIMEOUT_SECONDS,
                    check=False,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise SlipwayError(f"helm did not finish: {getattr(error, 'strerror', 'it timed out')}") from error
        if done.returncode:
            message = " ".join(done.stderr.decode(errors="replace").partition("Use --debug")[0].split())[:400]
            raise (SlipwayError if "error calling lookup" in message else AddOnError)(f"helm says: {message}")
        return done.stdout
