"""Prove a Plan, laid over what is live, before anything is written."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.records.model import Zone as HostedZone
from .....module_utils.aws.session import Aws
from ....core import references
from ....core.findings import Findings
from ....core.references import Values
from ....core.settings import Settings
from ....model.plan import Plan
from ....model.proving import prove_stages, report, report_denials
from ....model.stages import Stage
from ....prover.world import UnseenError, Zone
from ..live.reader import Reader
from ..live.snapshot import Snapshot
from ..model.planned_world import planned_world
from ..model.resources import aws_resources


def prove_plan(
    aws: Aws,
    plan: Plan,
    values: Values,
    zone: HostedZone | None,
    settings: Settings,
    findings: Findings,
    detours: Iterable[tuple[Stage, Values]] = (),
) -> None:
    """`values` are those that a preview has found."""
    read = Reader(aws)
    snapshot = Snapshot(read, values.get(references.VPC, ""))
    snapshot.read_ahead()
    live = snapshot.world()
    planned = (group for groups in aws_resources(plan).security_groups.values() for group in groups)
    ids = {group.label if group.shared else values.resolve(references.security_group(group.label)) for group in planned}
    for batch in batched(sorted(one for one in ids if one.startswith("sg-")), FILTER_VALUES):
        with suppress(UnseenError):
            others = snapshot.network.rules_of_others(batch, plan.cluster.name)
            live = replace(live, security_groups=live.security_groups.under(others))
    own_zone = Zone(zone.id, zone.name, zone.private) if zone else None
    proofs = prove_stages(partial(planned_world, live=live, zone=own_zone), plan, values, detours)
    report(proofs, settings, findings)
    report_denials(read.denied, findings)
    findings.stop_on_errors()
