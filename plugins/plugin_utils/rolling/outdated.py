"""Whether a machine is out of date, why, and the least that mends it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import yaml

from ...module_utils.kube import Object, is_ready
from ..cluster.upgrade import numbers, series
from ..manifest.spec import Group, Role
from .record import Record
from .replacer import Drift
from .steps import Outdated, Remedy
from .visits import Installed

NEEDS_UPDATE = "kops.k8s.io/needs-update"


@dataclass(frozen=True)
class Seen:
    name: str
    group: Group
    # None for a machine of the inventory's, which the cloud does not know.
    drift: Drift | None
    is_detached: bool = False
    node: Object | None = None
    has_ssh: bool = False
    installed: Installed | None = None
    # Why SSH, which should reach it, has told nothing.
    ssh_problem: str = ""

    @property
    def kubelet(self) -> str:
        reported = (self.node or {}).get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "")
        return str(reported or (self.installed.config.get("KubernetesVersion", "") if self.installed else "")).lstrip(
            "v"
        )


def judge(seen: Seen, wanted: dict[str, Any] | None, version: str, record: Record) -> Outdated | None:
    """`wanted` is the group's entry in apply's `nodes`; a bastion has none."""
    is_cut_off = seen.name in record.under_way
    for_new_machine = _reasons_to_replace(seen, record)
    in_place = _config_reasons(seen, wanted, version) if wanted else []
    # Kubernetes supports no other minor version of the kubelet under running pods.
    needs_drain = bool(seen.kubelet) and series(seen.kubelet) != series(version)
    is_cloud_worker = seen.drift is not None and seen.group.role == Role.NODE
    if for_new_machine or (in_place and not seen.has_ssh) or (needs_drain and is_cloud_worker):
        remedy, reasons = Remedy.REPLACE, for_new_machine + in_place
    elif in_place or is_cut_off:
        remedy, reasons = Remedy.DRAIN_AND_UPDATE if needs_drain else Remedy.UPDATE, in_place
    elif seen.drift and seen.drift.lacks_tags:
        remedy, reasons = Remedy.RETAG, ["it lacks tags"]
    else:
        return None
    if is_cut_off:
        reasons.append("its update was cut off")
    is_sound = not is_cut_off and (seen.group.role == Role.BASTION or is_ready(seen.node or {}))
    installed = seen.installed
    is_down = installed is not None and (not installed.in_service or (is_cut_off and not installed.is_done))
    # nodeup may be stuck on a node that runs pods all the same.
    is_down = is_down and not (remedy != Remedy.UPDATE and is_ready(seen.node or {}))
    return Outdated(seen.name, seen.group, remedy, tuple(reasons), is_sound, is_down, seen.is_detached)


def _reasons_to_replace(seen: Seen, record: Record) -> list[str]:
    if seen.drift is None:
        return []
    annotations = (seen.node or {}).get("metadata", {}).get("annotations", {})
    others = {
        "it has left its group for a successor": seen.is_detached,
        "slipway_replace names it": seen.name in record.requested,
        f"its Node has the annotation {NEEDS_UPDATE}": NEEDS_UPDATE in annotations,
    }
    return [*seen.drift.reasons, *(reason for reason, holds in others.items() if holds)]


def _config_reasons(seen: Seen, wanted: dict[str, Any], version: str) -> list[str]:
    kubelet = [f"its kubelet is {seen.kubelet}, not {version}"] if seen.kubelet else []
    if seen.drift is None:
        return kubelet if numbers(seen.kubelet) != numbers(version) else []
    # A build of one's own may report any patch release.
    kubelet = kubelet if series(seen.kubelet) != series(version) else []
    if seen.installed is None:
        if seen.drift.has_current_user_data:
            return kubelet
        why = f"SSH cannot tell what it has now ({seen.ssh_problem})" if seen.has_ssh else "no role can reach it"
        return [*kubelet, f"it was started with another config, and {why}"]
    if not seen.installed.in_service:
        return ["nodeup has never finished on it"]
    if seen.installed.kube_env == wanted["kube_env"]:
        return kubelet or ([] if seen.installed.is_done else ["nodeup's last run has not ended well"])
    have, want = seen.installed.config, yaml.safe_load(wanted["config"])
    # Only names: the values may be secret.
    differing = sorted(key for key in {*have, *want} if have.get(key) != want.get(key))
    if "Assets" in differing:
        differing.remove("Assets")
        programs = {asset["name"] for asset in want["Assets"] if asset not in have.get("Assets", [])}
        differing += sorted(programs) or ["Assets"]
    return [*kubelet, f"its config differs in {', '.join(differing) or 'nodeup or kube_env.yaml'}"]
