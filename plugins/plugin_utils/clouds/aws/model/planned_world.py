"""The world as it will be once the Plan is applied: what the Plan owns, laid over what exists."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from ....core import ports, references
from ....core.references import Values
from ....manifest.spec import Dns, Group, Role
from ....model import firewall, names
from ....model.balancers import LoadBalancer, target_group_name
from ....model.flows import FORMER_API_BALANCER
from ....model.plan import Plan
from ....model.planned import with_machines, with_records
from ....prover.addresses import Span, fixed_address, parsed, public_address, unlisted
from ....prover.world import (
    ALL_PORTS,
    BALANCER,
    Balancer,
    BalancerListener,
    Filter,
    FilterRule,
    HealthCheck,
    Interface,
    Permission,
    Subnet,
    Table,
    Target,
    TargetGroup,
    UnseenError,
    World,
    Zone,
    ZoneRecord,
)
from .planned_endpoints import with_endpoints
from .planned_network import with_network
from .policies import planned_permission
from .resources import aws_resources


def planned_world(plan: Plan, values: Values, live: World, zone: Zone | None) -> World:
    """`zone` is the one that the records go to, when that has been looked up."""
    return _Planned(plan, values, with_endpoints(plan, values, with_network(plan, values, live))).world(zone)


class _Planned:
    def __init__(self, plan: Plan, values: Values, base: World) -> None:
        self._plan = plan
        self._cluster = plan.cluster
        self._resolve = values.resolve
        self._base = base
        self._values = values
        self._machines = [machine for group in self._cluster.groups for machine in self._machines_of(group)]
        self._target_groups: dict[str, TargetGroup] = {}

    def world(self, zone: Zone | None) -> World:
        base = self._base
        balancers = [self._balancer(balancer) for balancer in self._plan.balancers]
        world = replace(
            with_machines(base, self._plan, self._values, self._machines),
            security_groups=base.security_groups.under(self._security_groups()),
            balancers=base.balancers.under({balancer.dns_name: balancer for balancer in balancers}),
            target_groups=base.target_groups.under(self._target_groups),
            permissions=Table(lambda key: self._permission(*key)),
        )
        private = self._cluster.dns == Dns.PRIVATE
        zone = replace(zone or Zone(self._cluster.dns_zone or "the cluster's zone", "", private), associated=private)
        return with_records(world, list(self._records()), zone)

    def _records(self) -> Iterator[tuple[str, ZoneRecord]]:
        for one in self._plan.records:
            targets = tuple(self._resolve(one.targets))
            yield one.name, ZoneRecord(one.type, alias=targets[0]) if one.balancer else ZoneRecord(one.type, targets)

    def _subnet(self, name: str) -> Subnet:
        shared = next(subnet.id for subnet in self._cluster.network.subnets if subnet.name == name)
        return self._base.subnets[shared or self._resolve(references.subnet_id(name))]

    def _group_id(self, label: str, shared: bool) -> str:
        return label if shared else str(self._resolve(references.security_group(label)))

    def _machines_of(self, group: Group) -> Iterator[Interface]:
        own = group.security_group_id or self._group_id(names.security_group_name(self._cluster, group.role), False)
        filters = (own, *group.additional_security_groups)
        profile = names.profile_name(self._cluster, group)
        for subnet in (self._subnet(spec.name) for spec in group.subnets):
            ranges = tuple(one for one in subnet.ranges if one.version == 4 or group.has_ipv6) or subnet.ranges
            if group.role != Role.CONTROL_PLANE:
                public = unlisted(f"the public address of a machine of {group.name}") if group.public_address else None
                yield Interface(group.name, group.role, subnet.id, ranges, filters, public, group.name, profile, True)
                continue
            fixed = {4: references.private_address(group.name), 6: references.ipv6_address(group.name)}
            addresses = tuple(fixed_address(self._resolve(fixed[one.version]), one) for one in ranges)
            elastic = public_address(self._resolve(references.public_address(group.name)))
            name = self._resolve(references.interface(group.name))
            public = elastic if group.public_address else None
            yield Interface(name, group.role, subnet.id, addresses, filters, public, group.name, profile)

    def _security_groups(self) -> dict[str, Filter]:
        """The rules that others have added stay."""
        ids = {
            name: [self._group_id(group.label, group.shared) for group in groups]
            for name, groups in aws_resources(self._plan).security_groups.items()
        }
        filters: dict[str, Filter] = {}
        for name, group_id in ((name, group_id) for name, listed in ids.items() for group_id in listed):
            kept = filters.get(group_id, Filter(group_id, (), ()))
            with suppress(UnseenError):
                if group_id not in filters and not group_id.startswith("${"):
                    kept = self._base.security_groups[group_id]
            inbound, outbound = (tuple(self._rules(name, direction, ids)) for direction in ("ingress", "egress"))
            filters[group_id] = Filter(group_id, (*inbound, *kept.inbound), (*outbound, *kept.outbound))
        return filters

    def _rules(self, group: str, direction: str, ids: dict[str, list[str]]) -> Iterator[FilterRule]:
        for rule in self._plan.rules:
            if (rule.group, rule.direction) != (group, direction):
                continue
            used = rule.ports if rule.ports and rule.protocol in ("tcp", "udp") else ALL_PORTS
            if isinstance(rule.peer, references.Pending):
                yield FilterRule(rule.protocol, used, public_address(self._resolve(rule.peer)))
            else:
                yield from (
                    FilterRule(rule.protocol, used, parsed(one) or one) for one in ids.get(rule.peer, [rule.peer])
                )

    def _balancer(self, planned: LoadBalancer) -> Balancer:
        spec = planned.spec
        dns_name = self._resolve(references.load_balancer(planned.role))
        own = aws_resources(self._plan).security_groups.get(firewall.balancer_group(planned.role), [])
        filters = (*(self._group_id(group.label, group.shared) for group in own), *spec.additional_security_groups)
        filters = () if spec.unfiltered else filters
        nodes = []
        for subnet in self._subnets_of(planned, dns_name):
            label = f"{planned.name} in {subnet.zone or subnet.id}"
            addresses = tuple(one.named(label) for one in subnet.ranges if one.version == 4 or planned.dual_stack)
            public = self._public_address(dns_name, subnet, label) if spec.public else None
            nodes.append(Interface(planned.name, BALANCER, subnet.id, addresses, filters, public, dns_name))
        listeners = {}
        classic = planned.kind == "classic"
        for listener in planned.listeners:
            name = planned.name if classic else target_group_name(self._cluster, listener)
            key = f"{planned.name}:{listener.port}" + " (former)" * (planned.role == FORMER_API_BALANCER)
            roles = (
                planned.serves if classic or listener.target_port == ports.API else planned.serves - {Role.API_SERVER}
            )
            targets = tuple(Target(m.id, listener.target_port, m) for m in self._machines if m.role in roles)
            # Only targets by address let a Network balancer hide its clients.
            keeps_client = not classic and not planned.targets_by_address
            check = HealthCheck("TCP", ports.API if classic else None)
            self._target_groups[key] = TargetGroup(name, targets, check, keeps_client)
            listeners[listener.port] = BalancerListener(key, (spec.certificate,) if listener.protocol == "TLS" else ())
        return Balancer(
            planned.name,
            dns_name,
            classic,
            spec.public,
            planned.cross_zone,
            tuple(nodes),
            listeners,
            fails_open=not classic,
        )

    def _subnets_of(self, planned: LoadBalancer, dns_name: str) -> list[Subnet]:
        """A balancer that is on its way out stays where it is."""
        with suppress(UnseenError):
            if planned.role == FORMER_API_BALANCER and (live := self._base.balancers[dns_name]):
                return [self._base.subnets[one] for one in dict.fromkeys(node.subnet for node in live.nodes)]
        return [self._subnet(entry.subnet.name) for entry in planned.spec.subnets]

    def _public_address(self, dns_name: str, subnet: Subnet, label: str) -> Span:
        with suppress(UnseenError):
            live = None if dns_name.startswith("${") else self._base.balancers[dns_name]
            for node in live.nodes if live else ():
                if node.subnet == subnet.id and node.public:
                    return node.public
        return unlisted(label)

    def _permission(self, profile: str, action: str, resource: str) -> Permission:
        role = next((role for role in aws_resources(self._plan).roles if role.name == profile), None)
        if role is None:
            return self._base.permissions[profile, action, resource]
        return planned_permission(role, action, resource, self._resolve)
