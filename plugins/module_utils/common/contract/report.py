"""A node's report of its state. The operator reads it over SSH, or from an annotation of the Node."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import cast

from ..libraries import fast_yaml_loader, yaml
from .kube_env import KubeEnv
from .node_config import NodeConfig
from .records import RunStatus

ANNOTATION = "slipway/report"
# Even the same report is sent again so often. That shows that it still holds, also after a restore of etcd.
# A kubelet writes its Node about as often.
REPUBLISH_SECONDS = 240
NO_REPORT = "it cannot make its report; `journalctl -u slipway-report` on it says why"


@dataclass(frozen=True)
class Report:
    # The fingerprints of the config with which nodeup last ended well, and of the one that is on the disk.
    runs: str = ""
    has: str = ""
    # The hashes of the node config and the nodeup that it runs, as kube_env.yaml gives them.
    config_hash: str = ""
    nodeup: str = ""
    # Of nodeup's last run: running, waiting, done or failed.
    state: str = ""
    message: str = ""
    in_service: bool = False
    # The fingerprint of a config that nodeup has gone back from, and why it did.
    undone: str = ""
    undone_because: str = ""
    # nodeup's own files that someone has changed since it wrote them.
    altered: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The `handed_digest` of the files that it has from the state store.
    handed: str = ""
    # Why its sshd does not greet a caller. That is a fault only where SSH is in use.
    sshd: str = ""
    # The kernel's id of the boot in which it was made.
    boot_id: str = ""
    # When it was put on the Node, in seconds since 1970.
    published_at: int = 0

    def text(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def parse(cls, text: str) -> Report | None:
        """Return None for anything but a report. A later release may say more."""
        blank = cls()
        try:
            given = json.loads(text)
            known = {name: given[name] for name in vars(blank) if name in given}
        except (ValueError, TypeError):
            return None
        is_typed = all(type(value) is type(getattr(blank, name)) for name, value in known.items())
        return cls(**known) if known and is_typed else None


def parse_kube_env(text: str | bytes) -> KubeEnv:
    return cast(KubeEnv, dict(yaml.load(text, fast_yaml_loader()) or {}))


def parse_node_config(text: str | bytes) -> NodeConfig:
    return cast(NodeConfig, dict(yaml.load(text, fast_yaml_loader()) or {}))


def fingerprint(kube_env: str | bytes) -> str:
    """Return a hash of a group's whole config: kube_env.yaml names the node config and nodeup by their hashes."""
    boot = parse_kube_env(kube_env)
    # A machine with no cloud identity has its own name and address in there.
    boot.get("Slipway", {}).pop("machine", None)
    return sha256(json.dumps(boot, sort_keys=True).encode()).hexdigest() if boot else ""


def handed_digest(sums: Mapping[str, str]) -> str:
    """Return one hash for the files' hashes. Anyone may read a report, and could guess a short secret from its own."""
    return sha256(json.dumps(sums, sort_keys=True).encode()).hexdigest() if sums else ""


def report_of_files(good: bytes, installed: bytes, status: bytes, *, in_service: bool) -> Report:
    """Build a report from the last good kube_env.yaml, the installed one, and nodeup's status file."""
    boot = parse_kube_env(good)
    last_run: RunStatus = json.loads(status or b"{}")
    return Report(
        runs=fingerprint(good),
        has=fingerprint(installed),
        config_hash=boot.get("NodeupConfigHash", ""),
        nodeup=boot.get("Slipway", {}).get("nodeup", {}).get("sha256", ""),
        state=last_run.get("state", ""),
        # Otherwise every run would make the report a new one.
        message="" if last_run.get("state") == "done" else last_run.get("message", ""),
        in_service=in_service,
    )


def why_irreversible(old: NodeConfig, new: NodeConfig) -> str:
    """Say why a machine cannot go back from the node config `new` to `old`; or nothing, if it can."""
    if old.get("CAs") != new.get("CAs") or old.get("KeypairIDs") != new.get("KeypairIDs"):
        return "a key rotation"
    return "another minor version" if _minor_versions(old) != _minor_versions(new) else ""


def asset_version(config: NodeConfig, name: str) -> str:
    """Return the version in the asset's URL, or nothing."""
    urls = {asset["name"]: asset["url"] for asset in config.get("Assets", [])}
    return "".join(re.findall(r"/v(\d+\.\d+\.\d+)", urls.get(name, ""))[-1:])


def _minor_versions(config: NodeConfig) -> dict[str, list[str]]:
    """Return each component's minor version. During an upgrade, only the URL tells the API server's."""
    minors = {name: asset_version(config, name).split(".")[:2] for name in ("kube-apiserver", "etcd")}
    return {**minors, "kubelet": str(config.get("KubernetesVersion")).split(".")[:2]}
