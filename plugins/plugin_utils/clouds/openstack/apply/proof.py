"""What a Plan is laid over, to be proved before anything is written: all that is live and that apply will leave."""

from dataclasses import replace
from functools import partial

from ....core import references
from ....core.references import Values
from ....model.plan import Plan
from ....model.proving import WorldOf
from ....prover.world import Filter, Table
from ..connection import Json
from ..live.reader import Reader
from ..live.snapshot import Snapshot, zone_of
from ..model.firewall import is_own_rule
from ..model.names import cluster_tag
from ..model.planned_world import planned_world
from ..model.resources import NETWORK, openstack_resources


def planned_worlds(read: Reader, plan: Plan, values: Values, zone: Json | None) -> WorldOf:
    """`values` are those that a preview has found."""
    snapshot = Snapshot(read, plan, values.get(NETWORK, ""))
    snapshot.read_ahead()
    groups = {values.get(references.security_group(name)) for name in openstack_resources(plan).security_groups}

    # Apply removes those of its own rules and records that the Plan lacks, so only others' count.
    def lasting_rules(group: str) -> Filter:
        return snapshot.network.security_group(group, left_out=lambda rule: group in groups and is_own_rule(rule))

    records = Table(partial(snapshot.records, left_out=cluster_tag(plan.cluster.name)))
    live = replace(snapshot.world(), security_groups=Table(lasting_rules), records=records)
    return partial(planned_world, live=live, zone=zone_of(zone) if zone else None)
