"""Prove a Plan, laid over what is live, before anything is written."""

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
from ..model import edge
from ..model.planned_world import planned_world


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
    ids = {group.id or values.resolve(references.security_group(group.label)) for group in edge.security_groups(plan)}
    for batch in batched(sorted(group_id for group_id in ids if group_id.startswith("sg-")), FILTER_VALUES):
        with suppress(UnseenError):
            others = snapshot.network.rules_of_others(batch, plan.cluster.name)
            live = replace(live, security_groups=live.security_groups.under(others))
    own_zone = Zone(zone.id, zone.name, zone.private) if zone else None
    proofs = prove_stages(partial(planned_world, live=live, zone=own_zone), plan, values, detours)
    report(proofs, settings, findings)
    report_denials(read.denied, findings)
    findings.stop_on_errors()
