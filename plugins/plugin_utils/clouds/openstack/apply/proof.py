"""Prove a Plan, laid over what is live, before anything is written."""

from __future__ import annotations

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
from ....prover.world import Filter, Table, Zone
from ..connection import Api, Json
from ..live.reader import Reader
from ..live.snapshot import Snapshot
from ..model.firewall import RULE_MARK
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
    """`values` are those that a preview has found."""
    read = Reader(api)
    snapshot = Snapshot(read, plan, values.get(NETWORK, ""))
    snapshot.read_ahead()
    own = {values.get(references.security_group(group.name)) for group in openstack_resources(plan).security_groups}

    def lasting_rules(group: str) -> Filter:
        return snapshot.network.security_group(
            group, left_out=lambda rule: group in own and (rule["description"] or "").startswith(RULE_MARK)
        )

    live = replace(snapshot.world(), security_groups=Table(lasting_rules))
    own_zone = Zone(zone["id"], zone["name"].lower().rstrip("."), private=False) if zone else None
    proofs = prove_stages(partial(planned_world, live=live, zone=own_zone), plan, values, detours)
    report(proofs, settings, findings)
    report_denials(read.denied, findings)
    findings.stop_on_errors()
