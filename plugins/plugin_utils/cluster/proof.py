"""Prove a Plan, laid over what is live, before anything is written."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ...module_utils.aws.batches import FILTER_VALUES, batched
from ...module_utils.aws.records.model import Zone as HostedZone
from ...module_utils.aws.session import Aws
from ..aws.live.reader import Reader
from ..aws.live.snapshot import Snapshot
from ..manifest.findings import Findings
from ..model import references
from ..model.aws.planned_world import planned_world
from ..model.plan import Plan
from ..model.references import Values
from ..prover.world import UnseenError, Zone
from ..proving import prove_all, report
from ..settings import Settings


def prove_plan(
    aws: Aws, plan: Plan, values: Values, zone: HostedZone | None, settings: Settings, findings: Findings
) -> None:
    """`values` are those that a preview has found."""
    read = Reader(aws)
    snapshot = Snapshot(read, values.get(references.VPC, ""))
    snapshot.read_ahead()
    live = snapshot.world()
    planned = (group for groups in plan.aws.security_groups.values() for group in groups)
    ids = {group.label if group.shared else values.resolve(references.security_group(group.label)) for group in planned}
    for batch in batched(sorted(one for one in ids if one.startswith("sg-")), FILTER_VALUES):
        with suppress(UnseenError):
            others = snapshot.network.rules_of_others(batch, plan.cluster.name)
            live = replace(live, security_groups=live.security_groups.under(others))
    world = planned_world(plan, values, live, Zone(zone.id, zone.name, zone.private) if zone else None)
    report(prove_all(world, plan, values), settings, findings)
    report_denials(read, findings)
    findings.stop_on_errors()


def report_denials(read: Reader, findings: Findings) -> None:
    for action in sorted(read.denied):
        message = (
            f"The operator may not call {action}, so the hops that need it are unknown. Allow it, to have them judged."
        )
        findings.warning("unseen", action, message)
