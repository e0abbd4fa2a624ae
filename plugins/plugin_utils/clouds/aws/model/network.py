"""The VPC's parts that the cluster owns."""

from dataclasses import dataclass

from .....module_utils.common import tags
from ....core import references
from ....core.references import VPC, Pending, reference
from ....manifest.spec import Cluster, Subnet, SubnetType
from ....model.firewall import ANYWHERE, ANYWHERE_IPV6
from ....model.names import owned_tags
from .plain import Resource

# A NAT gateway turns what is sent to this prefix into IPv4.
NAT64 = "64:ff9b::/96"
ROLE_TAG = "kubernetes.io/kops/role"


@dataclass(frozen=True)
class SubnetResource(Resource):
    """Its request lacks the IPv6 range, which depends on the block that AWS gives the VPC."""

    spec: Subnet


@dataclass(frozen=True)
class NatGateway(Resource):
    zone: str
    subnet: str
    address: Resource
    # An Elastic IP that takes the place of `address`, by allocation id or by address.
    existing_address: str


@dataclass(frozen=True)
class RouteTable(Resource):
    subnets: tuple[str, ...]
    # Destination to target.
    routes: dict[str, str]


def named_as_cluster(cluster: Cluster, kind: str, own_id: Pending, **request: str) -> Resource:
    return Resource(kind, cluster.name, own_id, request, owned_tags(cluster, cluster.name))


def elastic_ip(name: str, own_tags: dict[str, str]) -> Resource:
    return Resource("elastic_ip", name, reference("elastic_ip", name), {"Domain": "vpc"}, own_tags)


def build_subnets(cluster: Cluster) -> list[SubnetResource]:
    resources = []
    for subnet in cluster.network.subnets:
        name = f"{subnet.name}.{cluster.name}"
        own_tags = {tags.ownership(cluster.name): "shared"} if subnet.id else owned_tags(cluster, name)
        if cluster.network.tag_subnets:
            own_tags.update({"SubnetType": subnet.type.value, **_balancer_tags(cluster, subnet)})
        elif subnet.id:
            own_tags = {}
        request = {"VpcId": VPC, "AvailabilityZone": subnet.zone, "CidrBlock": subnet.cidr or None}
        resources.append(SubnetResource("subnet", name, references.subnet_id(subnet.name), request, own_tags, subnet))
    return resources


def _balancer_tags(cluster: Cluster, subnet: Subnet) -> dict[str, str]:
    """Return the tags that tell Kubernetes where it may put the balancers of Services."""
    subnets = cluster.network.subnets
    if subnet.public:
        internal_too = all(other.public for other in subnets) and not cluster.network.ipv6_only
        roles = ["elb", "internal-elb"] if internal_too else ["elb"]
    else:
        dual_stack = any(other.type == SubnetType.DUAL_STACK and other.zone == subnet.zone for other in subnets)
        roles = ["internal-elb"] if subnet.type == SubnetType.DUAL_STACK or not dual_stack else []
    return {f"kubernetes.io/role/{role}": "1" for role in roles}


def build_nat_gateways(cluster: Cluster) -> list[NatGateway]:
    """The first subnet of a zone that needs NAT decides whether the zone gets a gateway."""
    first_subnets: dict[str, Subnet] = {}
    for subnet in filter(cluster.network.needs_nat, cluster.network.subnets):
        first_subnets.setdefault(subnet.zone, subnet)
    gateways = []
    for zone, subnet in first_subnets.items():
        public = [other for other in cluster.network.subnets if other.public and other.zone == zone]
        if public and subnet.wants_own_nat:
            home = min(public, key=lambda other: (other.type != SubnetType.UTILITY, other.name)).name
            name = f"{zone}.{cluster.name}"
            address = elastic_ip(name, owned_tags(cluster, name))
            request = {"SubnetId": references.subnet_id(home), "AllocationId": address.id}
            own_id = reference("nat_gateway", zone)
            existing = subnet.egress or subnet.nat_public_ip
            gateway = NatGateway("nat_gateway", name, own_id, request, address.tags, zone, home, address, existing)
            gateways.append(gateway)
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
        routes = _default_routes(cluster, subnets, nat.get(subnets[0].zone) or subnets[0].egress)
        routes.update({destination: target for subnet in subnets for destination, target in subnet.routes.items()})
        own_tags = {**owned_tags(cluster, name), ROLE_TAG: role}
        names = tuple(subnet.name for subnet in subnets)
        own_id = references.route_table_of(names[0])
        tables.append(RouteTable("route_table", name, own_id, {"VpcId": VPC}, own_tags, names, routes))
    return tables


def _default_routes(cluster: Cluster, subnets: list[Subnet], nat: str) -> dict[str, str]:
    first = subnets[0]
    ipv6_cluster = cluster.network.ipv6_only
    routes = {ANYWHERE: references.INTERNET_GATEWAY if first.public else nat}
    if not any(subnet.ipv6_cidr for subnet in subnets):
        return routes
    if first.public:
        routes[ANYWHERE_IPV6] = references.INTERNET_GATEWAY
    # A transit gateway or an instance may be there to filter traffic, so an IPv4 cluster gets no route around it.
    elif ipv6_cluster or not nat.startswith(("tgw-", "i-")):
        routes[ANYWHERE_IPV6] = references.EGRESS_ONLY_GATEWAY
    if ipv6_cluster and cluster.network.needs_nat(first):
        routes[NAT64] = nat
    return routes
