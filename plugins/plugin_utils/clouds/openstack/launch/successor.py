"""Whether the quotas hold some successors. A slot has one server at a time, so the old one is deleted first."""

from contextlib import suppress

from ....model.plan import Plan
from ....prover.world import UnseenError
from ....provider.machine import Machine
from ..catalogue import NotOfferedError
from ..connection import COMPUTE, Api
from ..live.reader import Reader
from ..model.resources import openstack_resources
from .demand import Demand, freed_by, server_needs
from .offer import Offer
from .quotas import quota_hops


def obstacles(api: Api, plan: Plan, machines: list[Machine]) -> list[str]:
    offer = Offer(Reader(api))
    groups = {group.spec.name: group for group in openstack_resources(plan).groups}
    demand = Demand()
    for machine in machines:
        group = groups[machine.group.name]
        with suppress(NotOfferedError, UnseenError):
            demand.now.append(server_needs(offer.flavor(group.spec.machine_type), group))
        if answer := api.find(COMPUTE, f"/servers/{machine.cloud_id}"):
            demand.now.append(freed_by(answer["server"], group))
    hops = quota_hops(offer, plan, demand)
    return [f"{hop.resource}: {hop.reason} {hop.fix}" for hop in hops if hop.failed]
