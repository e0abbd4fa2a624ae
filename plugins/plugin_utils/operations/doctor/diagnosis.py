"""Prove a live cluster's flows. Nothing is written, to the cloud or to the store."""

from ....module_utils.common.errors import SlipwayError
from ...clouds.registry import open_cloud
from ...core.findings import Findings
from ...core.settings import Settings
from ...manifest.spec import Role
from ...model.claims import build_claims
from ...model.plan import Plan
from ...model.proving import prove_all, report, report_denials
from ...prover.world import UnseenError
from .probes import with_probes
from .ssh_probes import SshProbes
from .targets import as_booted

MID_CHANGE = (
    "A change of the API endpoints is not finished. The flows are those of the stage that it has got to, with the old "
    "paths still open. Run site.yml to finish it."
)


def diagnose(plan: Plan, settings: Settings, findings: Findings) -> None:
    if settings.memory.misplaced:
        return
    cloud = open_cloud(plan.cluster, settings)
    ssh = SshProbes(cloud, plan, settings)
    try:
        live = cloud.examine(plan, ssh.read)
    except UnseenError as error:
        raise SlipwayError(f"{error} Without that, the cluster cannot be found. Allow it.") from None
    if live.is_mid_change:
        findings.warning("unfinished-change", "spec.api", MID_CHANGE)
    workers = [boot for boot in live.boots if boot.group.role == Role.NODE]
    wanted = (claim for claim in build_claims(live.plan, live.values) if claim.name not in live.unused)
    claims = [as_booted(claim, workers, plan.cluster) for claim in wanted]
    proofs = [*prove_all(live.world, live.plan, live.values, claims), *live.proofs]
    if settings.probe_hosts:
        bundle = next((boot.ca_bundle for boot in live.boots if boot.group.role == Role.CONTROL_PLANE), "")
        proofs = with_probes(ssh, settings.proxy, proofs, claims, bundle)
    report(proofs, settings, findings)
    report_denials(live.denied, findings)
