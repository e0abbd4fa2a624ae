"""What a Plan is laid over, to be proved before anything is written: all that is live and that apply will leave."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.records.model import Zone as HostedZone
from ....core import references
from ....core.references import Values
from ....model.plan import Plan
from ....model.proving import WorldOf
from ....prover.world import UnseenError, Zone
from ..live.reader import Reader
from ..live.snapshot import Snapshot
from ..model import edge
from ..model.planned_world import planned_world


def planned_worlds(read: Reader, plan: Plan, values: Values, zone: HostedZone | None) -> WorldOf:
    """`values` are those that a preview has found."""
    snapshot = Snapshot(read, values.get(references.VPC, ""))
    snapshot.read_ahead()
    live = snapshot.world()
    ids = {group.id or values.resolve(references.security_group(group.label)) for group in edge.security_groups(plan)}
    for batch in batched(sorted(group_id for group_id in ids if group_id.startswith("sg-")), FILTER_VALUES):
        with suppress(UnseenError):
            others = snapshot.network.rules_of_others(batch, plan.cluster.name)
            live = replace(live, security_groups=live.security_groups.under(others))
    own_zone = Zone(zone.id, zone.name, zone.private) if zone else None
    return partial(planned_world, live=live, zone=own_zone)
