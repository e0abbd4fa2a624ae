"""Prove a Plan, laid over what is live, before anything is written."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from ....core import references
from ....core.findings import Findings
from ....core.references import Values
from ....core.settings import Settings
from ....model.plan import Plan
from ....model.proving import prove_stages, report, report_denials
from ....model.stages import Stage
from ....prover.world import Filter, Table
from ..connection import Api, Json
from ..live.reader import Reader
from ..live.snapshot import Snapshot, zone_of
from ..model.firewall import is_own_rule
from ..model.names import cluster_tag
from ..model.planned_world import planned_world
from ..model.resources import NETWORK, openstack_resources


def prove_plan(
    api: Api,
    plan: Plan,
    values: Values,
    zone: Json | None,
    settings: Settings,
    findings: Findings,
    detours: Iterable[tuple[Stage, Values]] = (),
) -> None:
    """Report each flow that would fail. `values` are those that a preview has found."""
    read = Reader(api)
    snapshot = Snapshot(read, plan, values.get(NETWORK, ""))
    snapshot.read_ahead()
    groups = {values.get(references.security_group(name)) for name in openstack_resources(plan).security_groups}

    # Apply removes those of its own rules and records that the Plan lacks, so only others' count.
    def lasting_rules(group: str) -> Filter:
        return snapshot.network.security_group(group, left_out=lambda rule: group in groups and is_own_rule(rule))

    records = Table(partial(snapshot.records, left_out=cluster_tag(plan.cluster.name)))
    live = replace(snapshot.world(), security_groups=Table(lasting_rules), records=records)
    world_of = partial(planned_world, live=live, zone=zone_of(zone) if zone else None)
    proofs = prove_stages(world_of, plan, values, detours)
    report(proofs, settings, findings)
    report_denials(read.denied, findings)
    findings.stop_on_errors()
