"""The VPC's parts that the cluster owns."""

from __future__ import annotations

from dataclasses import dataclass

from .....module_utils.common import tags
from ....core import references
from ....manifest.spec import Cluster, Subnet, SubnetType
from ....model.firewall import ANYWHERE, ANYWHERE_IPV6
from ....model.names import owned_tags

# A NAT gateway turns what is sent to this prefix into IPv4.
NAT64 = "64:ff9b::/96"
ROLE_TAG = "kubernetes.io/kops/role"


@dataclass(frozen=True)
class SubnetResource:
    spec: Subnet
    name: str
    tags: dict[str, str]


@dataclass(frozen=True)
class NatGateway:
    name: str
    zone: str
    subnet: str
    # An Elastic IP that exists already, by allocation id or by address; empty for one of the cluster's own.
    existing_address: str
    tags: dict[str, str]

    @property
    def id(self) -> str:
        return references.reference("nat_gateway", self.zone)


@dataclass(frozen=True)
class RouteTable:
    name: str
    subnets: tuple[str, ...]
    # Destination to target.
    routes: dict[str, str]
    tags: dict[str, str]

    @property
    def role(self) -> str:
        return self.tags[ROLE_TAG]


def build_subnets(cluster: Cluster) -> list[SubnetResource]:
    resources = []
    for subnet in cluster.network.subnets:
        name = f"{subnet.name}.{cluster.name}"
        own = {tags.ownership(cluster.name): "shared"} if subnet.id else owned_tags(cluster, name)
        if cluster.network.tag_subnets:
            own.update({"SubnetType": subnet.type.value, **_balancer_tags(cluster, subnet)})
        elif subnet.id:
            own = {}
        resources.append(SubnetResource(subnet, name, own))
    return resources


def _balancer_tags(cluster: Cluster, subnet: Subnet) -> dict[str, str]:
    """Where Kubernetes may put the balancers of Services."""
    subnets = cluster.network.subnets
    if subnet.public:
        internal_too = all(other.public for other in subnets) and not cluster.network.ipv6_only
        roles = ["elb", "internal-elb"] if internal_too else ["elb"]
    else:
        dual_stack = any(other.type == SubnetType.DUAL_STACK and other.zone == subnet.zone for other in subnets)
        roles = ["internal-elb"] if subnet.type == SubnetType.DUAL_STACK or not dual_stack else []
    return {f"kubernetes.io/role/{role}": "1" for role in roles}


def _behind_nat(cluster: Cluster) -> dict[str, list[Subnet]]:
    by_zone: dict[str, list[Subnet]] = {}
    for subnet in filter(cluster.network.needs_nat, cluster.network.subnets):
        by_zone.setdefault(subnet.zone, []).append(subnet)
    return by_zone


def build_nat_gateways(cluster: Cluster) -> list[NatGateway]:
    gateways = []
    for zone, (subnet, *_) in _behind_nat(cluster).items():
        places = [other for other in cluster.network.subnets if other.public and other.zone == zone]
        if places and subnet.wants_own_nat:
            place = min(places, key=lambda other: (other.type != SubnetType.UTILITY, other.name))
            name = f"{zone}.{cluster.name}"
            existing = subnet.egress or subnet.nat_public_ip
            gateways.append(NatGateway(name, zone, place.name, existing, owned_tags(cluster, name)))
    return gateways


def build_route_tables(cluster: Cluster, gateways: list[NatGateway]) -> list[RouteTable]:
    network = cluster.network
    nat = {gateway.zone: gateway.id for gateway in gateways}
    by_role: dict[str, list[Subnet]] = {}
    for subnet in network.subnets:
        if not subnet.routed_by_others:
            kind = "public" if subnet.public else "private"
            by_role.setdefault(f"{kind}-{subnet.zone}" if network.needs_nat(subnet) else kind, []).append(subnet)
    tables = []
    for role, subnets in by_role.items():
        name = cluster.name if role == "public" else f"{role}.{cluster.name}"
        routes = _ways_out(cluster, subnets, nat.get(subnets[0].zone) or subnets[0].egress)
        routes.update({destination: target for subnet in subnets for destination, target in subnet.routes.items()})
        own = {**owned_tags(cluster, name), ROLE_TAG: role}
        tables.append(RouteTable(name, tuple(subnet.name for subnet in subnets), routes, own))
    return tables


def _ways_out(cluster: Cluster, subnets: list[Subnet], nat: str) -> dict[str, str]:
    first = subnets[0]
    ipv6_cluster = cluster.network.ipv6_only
    routes = {ANYWHERE: references.INTERNET_GATEWAY if first.public else nat}
    if not any(subnet.ipv6_cidr for subnet in subnets):
        return routes
    if first.public:
        routes[ANYWHERE_IPV6] = references.INTERNET_GATEWAY
    # A transit gateway or an instance may be there to filter traffic, so an IPv4 cluster gets no way around it.
    elif ipv6_cluster or not nat.startswith(("tgw-", "i-")):
        routes[ANYWHERE_IPV6] = references.EGRESS_ONLY_GATEWAY
    if ipv6_cluster and cluster.network.needs_nat(first):
        routes[NAT64] = nat
    return routes
