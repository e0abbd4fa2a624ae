"""The Plan's VPC endpoints, laid over those that exist."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ....core import references
from ....core.references import Values
from ....model.plan import Plan
from ....prover.addresses import parsed
from ....prover.world import ENDPOINT, Endpoint, Filter, FilterRule, Interface, Route, RouteTable, UnseenError, World
from .vpc_endpoints import PORT, admitted_ranges, endpoint_group_name, endpoints_of


def with_endpoints(plan: Plan, values: Values, world: World) -> World:
    if not endpoints_of(plan.cluster):
        return world
    ids = {
        spec.name: spec.id or values.resolve(references.subnet_id(spec.name)) for spec in plan.cluster.network.subnets
    }
    group = endpoint_group_name(plan.cluster)
    ranges = filter(None, map(parsed, admitted_ranges(plan.cluster)))
    rules = tuple(FilterRule("tcp", (PORT, PORT), one) for one in ranges)
    endpoints: dict[str, tuple[Endpoint, ...]] = {}
    tables: dict[str, RouteTable] = {}
    for planned in endpoints_of(plan.cluster):
        # The prover tells a target's kind from the start of its id.
        name = f"vpce-{planned.name}"
        interfaces = []
        for subnet in (ids[one] for one in planned.subnets):
            with suppress(UnseenError):
                if planned.is_gateway:
                    table = world.route_tables[subnet]
                    tables[subnet] = replace(table, routes=(*table.routes, Route("S3's prefix list", name)))
                else:
                    own = tuple(one.named(name) for one in world.subnets[subnet].ranges if one.version == 4)
                    interfaces.append(Interface(name, ENDPOINT, subnet, own, (group,), owner=name))
        endpoints[planned.service] = (Endpoint(name, not planned.is_gateway, tuple(interfaces)),)
    return replace(
        world,
        endpoints=world.endpoints.under(endpoints),
        route_tables=world.route_tables.under(tables),
        security_groups=world.security_groups.under({group: Filter(group, rules, ())}),
    )
