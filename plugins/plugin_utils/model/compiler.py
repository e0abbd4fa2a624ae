"""Manifest -> Spec -> Flows -> Plan, with no network call."""

from __future__ import annotations

from ..core.findings import Findings
from ..core.settings import Settings
from ..manifest.cluster import read_cluster
from ..manifest.documents import read_manifest
from .addons.checks import check_addons
from .checks import check_plan
from .plan import Plan, build_plan
from .software_checks import check_software

MISPLACED = "other-place"


def compile_plan(settings: Settings, findings: Findings) -> Plan | None:
    """With error findings the plan is filled as far as it can be; it is None when the manifest has no cluster."""
    manifest = read_manifest(settings, findings)
    if manifest is None:
        return None
    if settings.memory.misplaced:
        findings.error(MISPLACED, *settings.memory.misplaced)
    plan = build_plan(read_cluster(manifest, settings), settings)
    check_plan(plan, manifest, settings)
    check_software(plan.cluster, manifest)
    check_addons(plan, manifest)
    return plan


def require_plan(settings: Settings, findings: Findings | None = None) -> Plan:
    findings = findings or Findings()
    plan = compile_plan(settings, findings)
    findings.stop_on_errors()
    if plan is None:
        raise AssertionError("a manifest with no cluster has an error finding")
    return plan
