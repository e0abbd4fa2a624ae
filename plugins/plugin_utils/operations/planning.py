"""From the manifest that the settings name to its Plan, on whichever cloud it says."""

from ..clouds.registry import model_for
from ..core.findings import Findings
from ..core.settings import Settings
from ..manifest.documents import read_manifest
from ..model.compiler import compile_manifest
from ..model.plan import Plan


def compile_plan(settings: Settings, findings: Findings) -> Plan | None:
    """Return the Plan, as far as errors let it be filled; None when the manifest has no cluster."""
    manifest = read_manifest(settings, findings)
    return compile_manifest(manifest, model_for(manifest), settings) if manifest else None


def require_plan(settings: Settings, findings: Findings | None = None) -> Plan:
    findings = findings or Findings()
    plan = compile_plan(settings, findings)
    findings.stop_on_errors()
    if plan is None:
        raise AssertionError("a manifest with no cluster has an error finding")
    return plan
