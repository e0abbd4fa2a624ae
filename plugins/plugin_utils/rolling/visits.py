"""The little that a rolling update asks of a machine by plain SSH. Changing its config is the roles' work."""

from __future__ import annotations

import json
import subprocess
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

import yaml

from ...module_utils.errors import SlipwayError
from ...module_utils.nodeup import paths
from ..doctor.log_lines import printable
from ..manifest.spec import Cluster
from ..model import ports

SECONDS = 120
_OPTIONS = ("BatchMode=yes", "ControlPath=none", "ForwardAgent=no", "RequestTTY=no")
# A login script may print, too.
_MARK = "slipway-file:"


@dataclass(frozen=True)
class Installed:
    kube_env: str
    config: dict[str, Any]
    # Whether nodeup's last run ended well, and whether any ever has.
    is_done: bool
    in_service: bool


@dataclass(frozen=True)
class Visitor:
    ssh_config: str

    def installed(self, host: str) -> Installed:
        files = " ".join((paths.KUBE_ENV, paths.NODE_CONFIG, paths.STATUS, paths.IN_SERVICE))
        script = f'echo; for f in {files}; do [ ! -e "$f" ] || echo "{_MARK}$f $(base64 -w0 "$f")"; done'
        lines = (line.removeprefix(_MARK) for line in self._run(host, script).splitlines() if line.startswith(_MARK))
        try:
            found = {path: b64decode(content) for path, _, content in (line.partition(" ") for line in lines)}
            config = dict(yaml.safe_load(found.get(paths.NODE_CONFIG, b"")) or {})
            is_done = json.loads(found.get(paths.STATUS, b"{}")).get("state") == "done"
            return Installed(found.get(paths.KUBE_ENV, b"").decode(), config, is_done, paths.IN_SERVICE in found)
        except (ValueError, TypeError, AttributeError, yaml.YAMLError):
            raise SlipwayError("its config cannot be read") from None

    def etcd_problems(self, host: str, cluster: Cluster) -> list[str]:
        """The health check is a read that needs a quorum, and that a learner refuses."""
        checks = []
        for etcd in cluster.etcd:
            pki, url = f"{paths.PKI}/etcd-{etcd.name}", ports.url(paths.LOOPBACK, ports.ETCD[etcd.name].client)
            login = f"--cacert={pki}/server-ca.crt --cert={pki}/server.crt --key={pki}/server.key"
            complaint = f"echo its member of etcd {etcd.name} is not healthy >&2; exit 1"
            checks.append(f"etcdctl --endpoints={url} {login} endpoint health >/dev/null 2>&1 || {{ {complaint}; }}")
        try:
            self._run(host, "\n".join([f"PATH={paths.OTHER_BIN}:{paths.BIN}:$PATH", *checks]))
        except SlipwayError as error:
            return [f"{host}: {error}"]
        return []

    def stop_serving(self, host: str) -> None:
        """The API server ends its calls and leaves the Service; then etcd, as it stops, hands over any leadership."""
        self._run(host, "systemctl stop kube-apiserver.service && systemctl stop 'etcd-*.service'")

    def _run(self, host: str, script: str) -> str:
        as_root = 'if [ "$(id -u)" = 0 ]; then sh; else sudo -n sh; fi'
        command = ["ssh", "-F", self.ssh_config, *(f"-o{option}" for option in _OPTIONS), host, as_root]
        try:
            done = subprocess.run(command, input=script.encode(), capture_output=True, timeout=SECONDS, check=False)
        except subprocess.TimeoutExpired:
            raise SlipwayError(f"SSH gave no answer in {SECONDS} s") from None
        except OSError as error:
            raise SlipwayError(f"ssh cannot be run here: {error.strerror}") from None
        if done.returncode:
            complaints = done.stderr.decode(errors="replace").strip().splitlines()
            raise SlipwayError(printable(" ".join(complaints[-2:])) or f"ssh ended with status {done.returncode}")
        return done.stdout.decode(errors="replace")
