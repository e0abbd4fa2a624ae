"""Whether a machine is out of date, why, and the least that mends it. Every playbook goes by `judge`."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

from ....module_utils.common.contract.report import fingerprint, parse_yaml, why_irreversible
from ....module_utils.common.kube import condition
from ...core.versions import series
from ...manifest.spec import Role
from ...model.boot.program import nodeup_sha256
from ...provider.replacer import Drift
from ...state.roll_record import RollRecord
from ..nodes.node_store import File
from .fleet import ObservedMachine
from .steps import Before, Outdated, Remedy

NEEDS_UPDATE = "kops.k8s.io/needs-update"
# The parts of a node config whose change restarts neither etcd nor the API server.
SPARE_THE_API = {
    *("Containerd", "HealthChecks", "Kubelet", "KubeProxy", "Network", "Sysctls", "KubeAPIServer.certificate_names"),
    *(f"ControlPlane.{part}" for part in ("addons", "controller", "controller_manager", "objects", "scheduler")),
}
SERVING_UNITS = ("etcd", "kube-apiserver")


@dataclass(frozen=True)
class Wanted:
    """What a group's machines are to run."""

    # The group's entry in apply's `nodes`, and what its role hands over from the store.
    node: dict[str, Any]
    files: list[File]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.node["kube_env"])

    @cached_property
    def config(self) -> dict[str, Any]:
        return parse_yaml(self.node["config"])

    @cached_property
    def handed(self) -> dict[str, str]:
        return {path: sha256(content).hexdigest() for path, content, _ in self.files}

    @cached_property
    def key(self) -> str:
        return sha256(json.dumps([self.fingerprint, self.handed], sort_keys=True).encode()).hexdigest()

    def needs_drain(self, seen: ObservedMachine) -> bool:
        """Kubernetes supports no other minor version of the kubelet under running pods."""
        return bool(seen.kubelet) and series(seen.kubelet) != series(self.config["KubernetesVersion"])

    def irreversible_for(self, seen: ObservedMachine) -> str:
        return why_irreversible(seen.config, self.config) if seen.config else ""


@dataclass(frozen=True)
class InCloud:
    """What the cloud holds against a machine."""

    drift: Drift
    is_detached: bool = False
    is_surplus: bool = False


def judge(
    seen: ObservedMachine, cloud: InCloud | None, wanted: Wanted | None, record: RollRecord, done: str = ""
) -> Outdated | None:
    """A machine of the inventory's has no `cloud`, and a bastion no `wanted`. `done` is the key of its last step."""
    if seen.is_starting:
        return None
    is_cut_off = seen.name in record.under_way
    for_new_machine = _reasons_to_replace(seen, cloud, record) if cloud else []
    if wanted is None or done == wanted.key:
        changes = []
        ailments = []
    else:
        changes = _changes(seen, cloud, wanted)
        ailments = _ailments(seen, wanted) if seen.has_ssh else []
    if is_cut_off:
        ailments.append("its last step has not been seen through")
    needs_drain = bool(wanted and changes and wanted.needs_drain(seen))
    in_place = None
    if wanted and (changes or ailments) and (seen.has_ssh or not changes):
        in_place = Remedy.DRAIN_AND_UPDATE if needs_drain else Remedy.UPDATE
    reasons = [*for_new_machine, *changes, *ailments]
    if cloud and cloud.is_surplus:
        remedy = Remedy.REMOVE
        reasons = ["its group is above its maxSize"]
        in_place = None
    elif for_new_machine or (changes and not in_place) or (needs_drain and cloud and seen.group.role == Role.NODE):
        remedy = Remedy.REPLACE
    elif in_place:
        remedy = in_place
    elif cloud and cloud.drift.lacks_tags:
        remedy = Remedy.RETAG
        reasons = ["it lacks tags"]
    else:
        return None
    problems = seen.report.problems if seen.report else []
    is_sound = seen.group.role == Role.BASTION or (seen.is_ready and not problems and not is_cut_off)
    runs = record.ran_before.get(seen.name) or (seen.report.runs if seen.report else "")
    disturbs = bool(changes or is_cut_off or (seen.report and seen.report.altered))
    return Outdated(
        name=seen.name,
        group=seen.group,
        remedy=remedy,
        reasons=tuple(reasons),
        in_place=in_place,
        before=Before(
            runs=runs,
            config_sha256=seen.config_sha256 if seen.config and seen.report and seen.report.runs == runs else "",
            origin=cloud.drift.origin if cloud else "",
            is_sound=is_sound,
            disturbs=disturbs,
            is_ailing=not seen.in_service or (is_ailing(seen) and (not is_cut_off or bool(done))),
            irreversible=wanted.irreversible_for(seen) if wanted and changes else "",
            is_in_cloud=cloud is not None,
        ),
        is_down=wanted is not None and done != wanted.key and _is_down(seen, remedy),
        has_drifted=bool(cloud and cloud.drift.reasons),
        is_detached=bool(cloud and cloud.is_detached),
        restarts_api=wanted is None or (disturbs and _may_restart_api(seen, wanted)),
    )


def is_ailing(seen: ObservedMachine) -> bool:
    has_complaint = seen.report is not None and (bool(seen.report.problems) or seen.report.state == "failed")
    return has_complaint or (seen.node is not None and condition(seen.node, "Ready").get("status") == "Unknown")


def is_requested(seen: ObservedMachine, record: RollRecord) -> bool:
    """Whether the user has asked that it be replaced."""
    return seen.name in record.requested or NEEDS_UPDATE in seen.annotations


def _reasons_to_replace(seen: ObservedMachine, cloud: InCloud, record: RollRecord) -> list[str]:
    others = {
        "it has left its group for a successor": cloud.is_detached,
        "slipway_replace names it": seen.name in record.requested,
        f"its Node has the annotation {NEEDS_UPDATE}": NEEDS_UPDATE in seen.annotations,
    }
    return [*cloud.drift.reasons, *(reason for reason, holds in others.items() if holds)]


def _changes(seen: ObservedMachine, cloud: InCloud | None, wanted: Wanted) -> list[str]:
    """Say how what it runs differs from its group's config. What it booted with counts only if it reports nothing."""
    report = seen.report
    version = wanted.config["KubernetesVersion"]
    kubelet = [f"its kubelet is {seen.kubelet}, not {version}"] if wanted.needs_drain(seen) else []
    if report is None and cloud and not seen.has_ssh:
        is_current = cloud.drift.has_current_user_data
        return kubelet if is_current else [*kubelet, "it was started with another config, and no role can reach it"]
    if report is None:
        return [*kubelet, "it has not said what it runs"]
    if not report.in_service:
        return [] if report.has == wanted.fingerprint and not seen.has_ssh else ["nodeup has never finished on it"]
    if report.runs != wanted.fingerprint:
        # Only names: the values may be secret.
        parts = differing_parts(seen.config, wanted.config) if seen.config else []
        undone = (
            [f"it has gone back from it, since {report.undone_because}"] if report.undone == wanted.fingerprint else []
        )
        return [*kubelet, f"its config differs in {', '.join(parts) or 'nodeup or kube_env.yaml'}", *undone]
    return kubelet if report.has == wanted.fingerprint else ["it holds another config, which has not turned healthy"]


def _ailments(seen: ObservedMachine, wanted: Wanted) -> list[str]:
    """Say what a run of its role may mend, though its config is the same."""
    report = seen.report
    if report is None or not report.in_service:
        return []
    ailments = [problem.rstrip(".") for problem in report.problems]
    if report.state != "done":
        ailments.append(f"nodeup's last run has not ended well ({report.message or 'it left no word'})")
    elif report.altered and report.has == report.runs:
        ailments.append(f"{report.altered[0]} has been altered")
    if seen.handed is not None and not wanted.handed.items() <= seen.handed.items():
        ailments.append("it lacks files from the state store")
    return ailments


def differing_parts(have: dict[str, Any], want: dict[str, Any]) -> list[str]:
    parts = []
    for key in sorted(key for key in {*have, *want} if have.get(key) != want.get(key)):
        if key == "Assets":
            parts += sorted({asset["name"] for asset in want[key] if asset not in have.get(key, [])}) or [key]
        elif key in ("ControlPlane", "KubeAPIServer") and key in have and key in want:
            parts += [f"{key}.{part}" for part in differing_parts(have[key], want[key])]
        else:
            parts.append(key)
    return parts


def _may_restart_api(seen: ObservedMachine, wanted: Wanted) -> bool:
    report = seen.report
    if report is None or report.nodeup != nodeup_sha256() or report.altered or report.has != report.runs:
        return True
    parts = set(differing_parts(seen.config, wanted.config))
    return not parts <= SPARE_THE_API if parts else report.runs != wanted.fingerprint


def _is_down(seen: ObservedMachine, remedy: Remedy) -> bool:
    """Whether it serves nothing that must be protected, and the API may be waiting for it."""
    # nodeup may be stuck on a node that runs pods all the same.
    if not seen.has_ssh or (remedy != Remedy.UPDATE and seen.is_ready):
        return False
    problems = seen.report.problems if seen.report else []
    return not seen.in_service or any(problem.startswith(SERVING_UNITS) for problem in problems)
