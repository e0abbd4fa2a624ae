"""The little that is asked of a machine by plain SSH. Changing its config is the roles' work."""

import json
import shlex
from base64 import b64decode
from dataclasses import dataclass, field, replace

import yaml

from ...module_utils.common.contract import paths
from ...module_utils.common.contract.records import UndoRecord
from ...module_utils.common.contract.report import ANNOTATION, NO_REPORT, Report, report_of_files
from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.kube import Object
from ..core import ports
from ..manifest.spec import Cluster
from .hosts import Inventory
from .ssh import ISOLATED, run_ssh, why_failed

SECONDS = 120
# A login script may print, too.
_MARK = "slipway-answer:"
_SAY = f'echo; say() {{ echo "{_MARK}$1 $(base64 -w0)"; }}'
_LOOK = f"""
for file in {paths.KUBE_ENV} {paths.STATUS} {paths.IN_SERVICE}; do [ ! -e "$file" ] || say "$file" <"$file"; done
[ ! -x {paths.REPORTER} ] && [ ! -d {paths.RUNTIME} ] || {paths.REPORTER} | say report
find {paths.STORE_COPY} {paths.CLOUD_CREDENTIAL} -name backups -prune -o -type f -exec sha256sum {{}} + 2>&- | say sums
"""


@dataclass(frozen=True)
class SshAnswer:
    report: Report
    # The SHA-256 of each file that a role has handed it from the state store, by path.
    handed: dict[str, str] = field(default_factory=dict)


def published_report(node: Object | None) -> Report | None:
    return Report.parse((node or {}).get("metadata", {}).get("annotations", {}).get(ANNOTATION, ""))


@dataclass(frozen=True)
class SshRunner:
    inventory: Inventory

    def reaches(self, host: str) -> bool:
        """Whether the SSH config has the host, which says nothing of whether it answers."""
        return bool(self.inventory.hosts.get(host, {}).get("slipway_reachable"))

    def greet(self, host: str) -> None:
        self._run(host, "true")

    def look(self, host: str) -> SshAnswer:
        try:
            parts = self._ask(host, _LOOK)
            report = Report.parse(parts.get("report", b"").decode()) or _without_reporter(parts)
            sums = (line.partition("  ") for line in parts.get("sums", b"").decode().splitlines())
            return SshAnswer(report, {path: digest for digest, __, path in sums})
        except (ValueError, TypeError, AttributeError, yaml.YAMLError):
            raise SlipwayError("its config cannot be read") from None

    def nodeup_log(self, host: str) -> list[str]:
        """Return the lines that nodeup has put on the console since the machine booted."""
        parts = self._ask(host, "journalctl --boot --quiet --output=cat --lines=200 --identifier=nodeup | say log")
        return parts.get("log", b"").decode(errors="replace").splitlines()

    def journals(self, host: str, lines: int) -> dict[str, str]:
        """Return the last lines of the kernel and of the units of nodeup, by name. A hook may print anything."""
        read = f"journalctl --quiet --no-hostname --output=short-iso --lines={lines}"
        script = f"""
            {read} --dmesg | say kernel
            systemctl list-units --all --plain --no-legend --type=service,timer,mount | say units
            for unit in $(journalctl --field=_SYSTEMD_UNIT | grep -Ex '{paths.OWN_UNITS}'); do
                {read} --unit="$unit" | say "$unit"
            done
        """
        return {name: text.decode(errors="replace") for name, text in self._ask(host, script).items()}

    def voting_in(self, host: str, cluster: Cluster) -> set[str]:
        """Return the etcd clusters in which it serves a read that needs a quorum, and that a learner refuses."""
        checks = [f"PATH={paths.OTHER_BIN}:{paths.BIN}:$PATH"]
        for etcd in cluster.etcd:
            pki = f"{paths.PKI}/etcd-{etcd.name}"
            url = ports.url(paths.LOOPBACK, ports.ETCD[etcd.name].client)
            login = f"--cacert={pki}/server-ca.crt --cert={pki}/server.crt --key={pki}/server.key"
            read = f"etcdctl --endpoints={url} {login} --command-timeout=3s get --consistency=l /"
            checks.append(f"{{ {read} >/dev/null 2>&1 && say {etcd.name} </dev/null; }} &")
        return set(self._ask(host, "\n".join([*checks, "wait"])))

    def ask_to_undo(self, host: str, failed: str, back_to: str, reason: str) -> None:
        """Have nodeup go from the config with the fingerprint `failed` back to the one that it ran before."""
        request = shlex.quote(json.dumps(UndoRecord(fingerprint=failed, back_to=back_to, reason=reason)))
        self._run(host, f"printf %s {request} >{paths.UNDO_REQUEST} && systemctl restart {paths.UNIT}")

    def stop_serving(self, host: str) -> None:
        """Stop the API server, which ends its calls and leaves the Service; then etcd, which hands over leadership."""
        self._run(host, "systemctl stop kube-apiserver.service && systemctl stop 'etcd-*.service'")

    def stop_api_server(self, host: str) -> None:
        self._run(host, "systemctl stop kube-apiserver.service")

    def _ask(self, host: str, script: str) -> dict[str, bytes]:
        """Return what the script has piped into `say NAME`, by name."""
        lines = self._run(host, f"{_SAY}\n{script}").splitlines()
        answers = (line.removeprefix(_MARK).partition(" ") for line in lines if line.startswith(_MARK))
        return {name: b64decode(content) for name, __, content in answers}

    def _run(self, host: str, script: str) -> str:
        as_root = 'if [ "$(id -u)" = 0 ]; then sh; else sudo -n sh; fi'
        done = run_ssh(self.inventory.ssh_config, host, as_root, script.encode(), SECONDS, ISOLATED)
        if done.returncode:
            raise SlipwayError(why_failed(done))
        return done.stdout.decode(errors="replace")


def _without_reporter(parts: dict[str, bytes]) -> Report:
    """Build the report from nodeup's files, for a machine whose nodeup has not run yet, is too old, or fails to."""
    installed = parts.get(paths.KUBE_ENV, b"")
    in_service = paths.IN_SERVICE in parts
    good = installed if in_service else b""
    report = report_of_files(good, installed, parts.get(paths.STATUS, b""), in_service=in_service)
    return replace(report, problems=[NO_REPORT]) if "report" in parts else report
