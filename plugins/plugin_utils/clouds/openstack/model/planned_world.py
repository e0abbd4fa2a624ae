"""The world as it will be once the Plan is applied: what the Plan owns, laid over what exists."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ....core import references
from ....core.references import Values
from ....manifest.spec import Cluster, Group, Role
from ....manifest.spec import Subnet as SubnetSpec
from ....model.firewall import ANYWHERE
from ....model.names import security_group_name
from ....model.plan import Plan
from ....model.planned import with_machines, with_records
from ....prover.addresses import Span, fixed_address, parsed, public_address, stand_in, unlisted
from ....prover.words import Words
from ....prover.world import (
    ALL_PORTS,
    BALANCER,
    OFFLINE,
    Balancer,
    BalancerListener,
    Filter,
    FilterRule,
    HealthCheck,
    Interface,
    Resolver,
    RouteTable,
    Subnet,
    Table,
    Target,
    TargetGroup,
    UnseenError,
    World,
    Zone,
    ZoneRecord,
    unseen_world,
)
from ..manifest.spec import openstack_spec
from . import neutron
from .firewall import SecurityRule, range_of
from .resources import NETWORK, ROUTER, OctaviaBalancer, openstack_resources

OPENSTACK_WORDS = Words(
    "network", "Designate zone", "project", "member", "add", "remove", "the rule, or the listener's allowed CIDR,"
)


def nothing_seen(cluster: Cluster, network: str = "") -> World:
    """With all that is the same in every OpenStack cloud."""
    return replace(
        unseen_world(OFFLINE, cluster.region, network, OPENSTACK_WORDS, groups_cover_pods=False),
        acls=Table(lambda _: None),
        endpoints=Table(lambda _: ()),
        # Designate's zones are public, so any resolver will do.
        resolvers=Table(lambda _: Resolver()),
    )


def planned_world(plan: Plan, values: Values, live: World, zone: Zone | None) -> World:
    """`zone` is the one that the records go to, when that has been looked up."""
    return _Planned(plan, values, live).world(zone)


class _Planned:
    def __init__(self, plan: Plan, values: Values, live: World) -> None:
        self._plan = plan
        self._cluster = plan.cluster
        self._values = values
        self._live = live
        specs = self._cluster.network.subnets
        self._subnets = {spec.name: self._subnet(spec, index) for index, spec in enumerate(specs)}
        self._ranges = {range_of(spec): self._subnets[spec.name].ranges[0] for spec in specs}
        self._machines = [machine for group in self._cluster.groups for machine in self._machines_of(group)]

    def world(self, zone: Zone | None) -> World:
        plan = self._plan
        live = self._live
        resolve = self._values.resolve
        network = live.vpc or self._cluster.network.id or resolve(NETWORK)
        groups = openstack_resources(plan).security_groups
        ids = {group.name: self._group_id(group.name) for group in groups}
        world = replace(
            live,
            vpc=network,
            group_names={**live.group_names, **{one: name for name, one in ids.items() if not one.startswith("${")}},
            ranges=Table(lambda _: tuple(self._ranges.values())),
            subnets=live.subnets.under({subnet.id: subnet for subnet in self._subnets.values()}),
            security_groups=live.security_groups.under({ids[g.name]: self._filter(g.name, g.rules) for g in groups}),
        )
        world = with_machines(self._with_router(world), plan, self._values, self._machines)
        if balancer := openstack_resources(plan).balancer:
            world = self._with_balancer(world, balancer)
        records = [(one.name, ZoneRecord(one.type, tuple(resolve(one.targets)))) for one in plan.records]
        return with_records(world, records, zone or Zone(self._cluster.dns_zone or "the cluster's zone", "", False))

    def _subnet(self, spec: SubnetSpec, index: int) -> Subnet:
        subnet_id = spec.id or self._values.resolve(references.subnet_id(spec.name))
        with suppress(UnseenError):
            if spec.id:
                return self._live.subnets[spec.id]
        known = parsed(self._values.resolve(range_of(spec)))
        return Subnet(subnet_id, "", (known or stand_in(f"the range of {spec.name}", 4, index),))

    def _group_id(self, name: str) -> str:
        return str(self._values.resolve(references.security_group(name)))

    def _machines_of(self, group: Group) -> Iterator[Interface]:
        own = self._group_id(security_group_name(self._cluster, group.role))
        more = group.additional_security_groups
        filters = (own, *(self._values.get(references.reference("additional_group", one), one) for one in more))
        name = group.name
        subnets = [self._subnets[spec.name] for spec in group.subnets]
        # Only these are dialled by an address of their own.
        if group.role in (Role.CONTROL_PLANE, Role.BASTION) and subnets:
            address = fixed_address(self._values.resolve(references.private_address(name)), subnets[0].ranges[0])
            floating = public_address(self._values.resolve(references.public_address(name)))
            public = floating if group.public_address else None
            yield Interface(name, group.role, subnets[0].id, (address,), filters, public, name)
        for subnet in subnets if group.role != Role.CONTROL_PLANE else ():
            public = unlisted(f"the floating IP of a server of {name}") if group.public_address else None
            yield Interface(name, group.role, subnet.id, subnet.ranges, filters, public, name, is_pool=True)

    def _range(self, text: str) -> Span:
        return self._ranges.get(text) or public_address(self._values.resolve(text))

    def _filter(self, name: str, rules: tuple[SecurityRule, ...]) -> Filter:
        """`live` has only the rules that others have added, which stay."""
        group_id = self._group_id(name)
        kept = Filter(group_id, (), ())
        with suppress(UnseenError):
            kept = kept if group_id.startswith("${") else self._live.security_groups[group_id]
        inbound, outbound = (
            tuple(self._rule(rule) for rule in rules if (rule.direction, rule.ethertype) == (direction, "IPv4"))
            for direction in ("ingress", "egress")
        )
        return Filter(group_id, (*inbound, *kept.inbound), (*outbound, *kept.outbound))

    def _rule(self, rule: SecurityRule) -> FilterRule:
        peer = self._group_id(rule.remote_group) if rule.remote_group else self._range(rule.remote_range or ANYWHERE)
        ports = rule.ports if rule.ports and rule.protocol in ("tcp", "udp") else ALL_PORTS
        return FilterRule(rule.protocol or "all", ports, peer)

    def _with_router(self, world: World) -> World:
        if not openstack_resources(self._plan).router:
            return world
        router = self._values.resolve(ROUTER)
        live = self._live
        gateway = neutron.gateway(router, unlisted("the router's external address"))
        with suppress(UnseenError):
            gateway = live.nat_gateways[router] or gateway
        tables: dict[str, RouteTable] = {}
        for subnet in self._subnets.values():
            kept = []
            with suppress(UnseenError):
                if (table := live.route_tables[subnet.id]).disabled:
                    continue
                kept = [route for route in table.routes if parsed(route.target)]
            tables[subnet.id] = neutron.router_table(
                router, self._ranges.values(), kept, has_gateway=bool(openstack_spec(self._cluster).external_network)
            )
        return replace(
            world, route_tables=live.route_tables.under(tables), nat_gateways=live.nat_gateways.under({router: gateway})
        )

    def _with_balancer(self, world: World, planned: OctaviaBalancer) -> World:
        subnet = self._subnets[planned.subnet.name]
        direct = openstack_spec(self._cluster).octavia.keeps_client_address
        outer, inner = (
            self._values.resolve(kind(planned.role)) for kind in (references.load_balancer, references.inner_address)
        )
        addresses = tuple(
            fixed_address(one, subnet.ranges[0]) for one in [inner, outer][: 2 - bool(planned.floating_ip)]
        )
        public = public_address(outer) if planned.floating_ip else None
        node = Interface(planned.name, BALANCER, subnet.id, addresses, None, public, outer)
        served = [machine for machine in self._machines if machine.role == Role.CONTROL_PLANE]
        caller = neutron.balancer_in(subnet, planned.name)
        listeners = {}
        pools = {}
        for one in planned.listeners:
            members = tuple(Target(m.id, one.target_port, m, caller=caller) for m in served)
            pools[one.pool] = TargetGroup(one.pool, members, HealthCheck("TCP"), direct)
            listeners[one.port] = BalancerListener(
                one.pool, id=one.name, allowed=tuple(map(self._range, one.allowed)) or None
            )
        balancer = Balancer(planned.name, outer, False, bool(public), True, (node,), listeners, hairpins=True)
        return replace(
            world,
            balancers=world.balancers.under({outer: balancer}),
            target_groups=world.target_groups.under(pools),
            holders=world.holders.under({outer: node, inner: node}),
        )
