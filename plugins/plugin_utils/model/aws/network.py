"""The VPC's parts that the cluster owns."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils import tags
from ...manifest.spec import EXTERNAL_EGRESS, Cluster, Subnet, SubnetType
from .. import references
from ..firewall import ANYWHERE
from ..names import owned_tags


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
        roles = ["elb", *(["internal-elb"] if all(other.public for other in subnets) else [])]
    else:
        dual_stack = any(other.type == SubnetType.DUAL_STACK and other.zone == subnet.zone for other in subnets)
        roles = ["internal-elb"] if subnet.type == SubnetType.DUAL_STACK or not dual_stack else []
    return {f"kubernetes.io/role/{role}": "1" for role in roles}


def _own_private_subnets(cluster: Cluster) -> dict[str, list[Subnet]]:
    by_zone: dict[str, list[Subnet]] = {}
    for subnet in cluster.network.subnets:
        if not subnet.public and not subnet.id:
            by_zone.setdefault(subnet.zone, []).append(subnet)
    return by_zone


def build_nat_gateways(cluster: Cluster) -> list[NatGateway]:
    gateways = []
    for zone, (subnet, *_) in _own_private_subnets(cluster).items():
        places = [other for other in cluster.network.subnets if other.public and other.zone == zone]
        if places and (not subnet.egress or subnet.egress.startswith("eipalloc-")):
            place = min(places, key=lambda other: (other.type != SubnetType.UTILITY, other.name))
            name = f"{zone}.{cluster.name}"
            existing = subnet.egress or subnet.nat_public_ip
            gateways.append(NatGateway(name, zone, place.name, existing, owned_tags(cluster, name)))
    return gateways


def build_route_tables(cluster: Cluster, gateways: list[NatGateway]) -> list[RouteTable]:
    def table(name: str, role: str, subnets: list[Subnet], way_out: str) -> RouteTable:
        routes = {ANYWHERE: way_out} if way_out != EXTERNAL_EGRESS else {}
        routes.update({destination: target for subnet in subnets for destination, target in subnet.routes.items()})
        own = {**owned_tags(cluster, name), "kubernetes.io/kops/role": role}
        return RouteTable(name, tuple(subnet.name for subnet in subnets), routes, own)

    tables = []
    if public := [subnet for subnet in cluster.network.subnets if subnet.public and not subnet.id]:
        isolated = all(subnet.egress == EXTERNAL_EGRESS for subnet in cluster.network.subnets)
        tables.append(
            table(cluster.name, "public", public, EXTERNAL_EGRESS if isolated else references.INTERNET_GATEWAY)
        )
    nat = {gateway.zone: gateway.id for gateway in gateways}
    for zone, subnets in _own_private_subnets(cluster).items():
        way_out = nat.get(zone) or subnets[0].egress
        tables.append(table(f"private-{zone}.{cluster.name}", f"private-{zone}", subnets, way_out))
    return tables
