"""The VPC, subnets, gateways and routes."""

from __future__ import annotations

from functools import partial

from ...module_utils.aws.session import Aws, Json
from ...module_utils.errors import SlipwayError
from ..model import references
from ..model.aws.network import NatGateway, RouteTable, SubnetResource
from ..model.names import owned_tags
from ..waiting import each, together, wait_for
from .run import Run, describe, unchangeable

VPC_DNS = ("EnableDnsSupport", "EnableDnsHostnames")
ROUTE_TARGETS = {
    "igw": "GatewayId",
    "nat": "NatGatewayId",
    "i": "InstanceId",
    "tgw": "TransitGatewayId",
    "pcx": "VpcPeeringConnectionId",
    "eigw": "EgressOnlyInternetGatewayId",
}


def ensure_network(run: Run, shared_subnets: dict[str, Json]) -> None:
    """All but the routes, which have to wait for the NAT gateways."""
    aws = run.plan.aws
    if not run.plan.cluster.network.id:
        _vpc(run)
    together(partial(_internet_gateway, run), *(partial(_subnet, run, s) for s in aws.subnets if not s.spec.id))
    # One subnet may be listed twice, under two types; the first listing's type is its tag.
    for subnet_id, live in shared_subnets.items():
        listings = [subnet.tags for subnet in reversed(aws.subnets) if subnet.spec.id == subnet_id]
        run.retag("subnet", subnet_id, live, {key: value for tags in listings for key, value in tags.items()})
    each(partial(_nat_gateway, run), aws.nat_gateways)
    each(partial(_route_table, run), aws.route_tables)


def ensure_routes(run: Run) -> None:
    if not run.preview:
        _wait_for_nat_gateways(run)
    each(partial(_routes, run), run.plan.aws.route_tables)


def ensure_elastic_ip(run: Run, name: str, tags: dict[str, str]) -> Json:
    """Return an empty value in a preview, for an address that does not exist yet."""
    address = run.find("elastic_ip", name, tags)
    if address is None and run.creates("elastic_ip", name):
        address = run.create_tagged("allocate_address", "elastic-ip", tags, Domain="vpc")
    return address or {}


def vpc_attribute(aws: Aws, vpc_id: str, name: str) -> bool:
    answer = aws.call("ec2", "describe_vpc_attribute", VpcId=vpc_id, Attribute=name[0].lower() + name[1:])
    return bool(answer[name]["Value"])


def _vpc(run: Run) -> None:
    cluster, network = run.plan.cluster, run.plan.cluster.network
    tags = owned_tags(cluster, cluster.name)
    vpc = run.find("vpc", cluster.name, tags)
    if vpc is None:
        if not run.creates("vpc", cluster.name, cidr=network.cidr, additional_cidrs=network.additional_cidrs):
            return
        vpc = run.create_tagged("create_vpc", "vpc", tags, CidrBlock=network.cidr)["Vpc"]
        off, lacking = list(VPC_DNS), list(network.additional_cidrs)
    else:
        if vpc["CidrBlock"] != network.cidr:
            raise unchangeable(f"The range of {vpc['VpcId']}", vpc["CidrBlock"], network.cidr)
        blocks = vpc.get("CidrBlockAssociationSet", [])
        ranges = {block["CidrBlock"] for block in blocks if block["CidrBlockState"]["State"].startswith("associat")}
        off = [name for name in VPC_DNS if not vpc_attribute(run.aws, vpc["VpcId"], name)]
        lacking = [cidr for cidr in network.additional_cidrs if cidr not in ranges]
        if not run.updates("vpc", cluster.name, {}, dict.fromkeys([*off, *lacking], True)):
            off, lacking = [], []
    run.values[references.VPC] = vpc["VpcId"]
    for name in off:
        run.ec2("modify_vpc_attribute", VpcId=references.VPC, **{name: {"Value": True}})
    for cidr in lacking:
        run.ec2("associate_vpc_cidr_block", VpcId=references.VPC, CidrBlock=cidr)


def _internet_gateway(run: Run) -> None:
    cluster = run.plan.cluster
    if cluster.network.id or not run.plan.aws.needs_internet_gateway:
        return
    tags = owned_tags(cluster, cluster.name)
    gateway = run.find("internet_gateway", cluster.name, tags)
    if gateway is None:
        if not run.creates("internet_gateway", cluster.name):
            return
        gateway = run.create_tagged("create_internet_gateway", "internet-gateway", tags)["InternetGateway"]
        attach = True
    else:
        attached = bool(gateway.get("Attachments"))
        attach = run.updates("internet_gateway", cluster.name, {"attached": attached}, {"attached": True})
    run.values[references.INTERNET_GATEWAY] = gateway["InternetGatewayId"]
    if attach:
        run.ec2("attach_internet_gateway", InternetGatewayId=references.INTERNET_GATEWAY, VpcId=references.VPC)


def _subnet(run: Run, resource: SubnetResource) -> None:
    spec = resource.spec
    subnet = run.find("subnet", resource.name, resource.tags)
    if subnet is None:
        if not run.creates("subnet", resource.name, zone=spec.zone, cidr=spec.cidr):
            return
        place = {"VpcId": references.VPC, "AvailabilityZone": spec.zone, "CidrBlock": spec.cidr}
        subnet = run.create_tagged("create_subnet", "subnet", resource.tags, **place)["Subnet"]
    elif (subnet["CidrBlock"], subnet["AvailabilityZone"]) != (spec.cidr, spec.zone):
        have = f"{subnet['CidrBlock']} in {subnet['AvailabilityZone']}"
        raise unchangeable(f"Subnet {resource.name}", have, f"{spec.cidr} in {spec.zone}")
    run.values[references.subnet_id(spec.name)] = subnet["SubnetId"]


def _nat_gateway(run: Run, resource: NatGateway) -> None:
    if resource.existing_address:
        key = "allocation-id" if resource.existing_address.startswith("eipalloc-") else "public-ip"
        address = next(iter(describe(run.aws, "elastic_ip", {key: resource.existing_address})), {})
        if not address:
            raise SlipwayError(
                f"The Elastic IP {resource.existing_address} does not exist. Correct the subnet's egress or publicIP."
            )
    else:
        address = ensure_elastic_ip(run, resource.name, resource.tags)
    gateway = run.find("nat_gateway", resource.name, resource.tags)
    if gateway is None and run.creates("nat_gateway", resource.name, subnet=resource.subnet):
        place = {"SubnetId": references.subnet_id(resource.subnet), "AllocationId": address["AllocationId"]}
        gateway = run.create_tagged("create_nat_gateway", "natgateway", resource.tags, **place)["NatGateway"]
    if gateway is not None:
        run.values[resource.id] = gateway["NatGatewayId"]
    # The gateway's own address counts: it keeps the one that it was made with.
    if public_ip := (gateway and nat_public_ip(gateway)) or address.get("PublicIp"):
        run.values[references.nat_address(resource.zone)] = public_ip


def nat_public_ip(gateway: Json) -> str:
    return next((str(one["PublicIp"]) for one in gateway.get("NatGatewayAddresses", []) if "PublicIp" in one), "")


def _wait_for_nat_gateways(run: Run) -> None:
    names = {run.values[gateway.id]: gateway.name for gateway in run.plan.aws.nat_gateways}

    def outstanding() -> list[str]:
        found = run.ec2("describe_nat_gateways", NatGatewayIds=list(names))["NatGateways"] if names else []
        for gateway in found:
            if gateway["State"] == "failed":
                reason = gateway.get("FailureMessage")
                raise SlipwayError(f"AWS could not make NAT gateway {names[gateway['NatGatewayId']]}: {reason}.")
        return [f"{names[one['NatGatewayId']]} is {one['State']}" for one in found if one["State"] != "available"]

    wait_for("the NAT gateways", outstanding, run.timeout, run.say)


def _route_table(run: Run, resource: RouteTable) -> None:
    table = run.find("route_table", resource.name, resource.tags)
    if table is None and run.creates("route_table", resource.name):
        table = run.create_tagged("create_route_table", "route-table", resource.tags, VpcId=references.VPC)[
            "RouteTable"
        ]
    associated = {association.get("SubnetId") for association in (table or {}).get("Associations", [])}
    for name in resource.subnets:
        subnet, table_id = run.values.resolve(references.subnet_id(name)), references.route_table_of(name)
        if table is not None:
            run.values[table_id] = table["RouteTableId"]
        if subnet in associated or not run.creates("route_table_association", f"{name} to {resource.name}"):
            continue
        existed = run.owned.get("subnet", f"{name}.{run.plan.cluster.name}") is not None
        others = describe(run.aws, "route_table", {"association.subnet-id": subnet}) if existed else []
        former = [one for other in others for one in other["Associations"] if one.get("SubnetId") == subnet]
        if former:
            association = former[0]["RouteTableAssociationId"]
            run.ec2("replace_route_table_association", AssociationId=association, RouteTableId=table_id)
        else:
            run.ec2("associate_route_table", RouteTableId=table_id, SubnetId=subnet)


def _routes(run: Run, resource: RouteTable) -> None:
    table = run.owned.get("route_table", resource.name) or {}
    live = {route.get("DestinationCidrBlock"): route for route in table.get("Routes", [])}
    for destination, planned in resource.routes.items():
        name, target = f"{destination} in {resource.name}", run.values.resolve(planned)
        route = live.get(destination)
        if route is None:
            operation = "create_route" if run.creates("route", name, target=planned) else None
        elif route.get("State") == "blackhole" or target not in route.values():
            former = next((route[key] for key in ROUTE_TARGETS.values() if key in route), None)
            was = {"target": f"{former} ({route.get('State')})"}
            operation = "replace_route" if run.updates("route", name, was, {"target": "".join(planned)}) else None
        else:
            continue
        if operation:
            run.ec2(
                operation,
                RouteTableId=references.route_table_of(resource.subnets[0]),
                DestinationCidrBlock=destination,
                **{ROUTE_TARGETS[target.partition("-")[0]]: target},
            )
