"""The VPC, its subnets and its gateways."""

from __future__ import annotations

from functools import partial
from itertools import product

from .....module_utils.aws.session import Json
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import each, together, wait_for
from ....manifest.addresses import overlap, within_block
from ....manifest.spec import Subnet
from ....model.names import owned_tags
from ....provider.context import range_in_use, unchangeable
from ..live.ec2 import KINDS, associated_ranges, find_elastic_ip, nat_public_ip, vpc_attribute
from ..model.network import NatGateway, SubnetResource
from ..model.resources import aws_resources
from .context import AwsContext

VPC_DNS = ("EnableDnsSupport", "EnableDnsHostnames")


def ensure_network(run: AwsContext, shared_subnets: dict[str, Json], ipv6_blocks: list[str]) -> None:
    """The last two arguments describe a shared VPC."""
    aws = aws_resources(run.plan)
    blocks = ipv6_blocks if run.plan.cluster.network.id else _vpc(run)
    together(
        partial(_internet_gateway, run),
        partial(_egress_only_gateway, run),
        *(partial(_subnet, run, subnet, blocks) for subnet in aws.subnets if not subnet.spec.id),
    )
    # One subnet may be listed twice, under two types; the first listing's type is its tag.
    for subnet_id, live in shared_subnets.items():
        listings = [subnet.tags for subnet in reversed(aws.subnets) if subnet.spec.id == subnet_id]
        run.retag("subnet", subnet_id, live, {key: value for tags in listings for key, value in tags.items()})
    each(partial(_nat_gateway, run), aws.nat_gateways)


def ensure_elastic_ip(run: AwsContext, name: str, tags: dict[str, str]) -> Json:
    """Return an empty value in a preview, for an address that does not exist yet."""
    address = run.find("elastic_ip", name, tags)
    if address is None and run.creates("elastic_ip", name):
        address = run.create_tagged("allocate_address", "elastic-ip", tags, Domain="vpc")
    return address or {}


def _vpc(run: AwsContext) -> list[str]:
    """Return its IPv6 blocks, which a preview may not know yet."""
    cluster = run.plan.cluster
    network = run.plan.cluster.network
    tags = owned_tags(cluster, cluster.name)
    wants_ipv6 = any(subnet.ipv6_cidr for subnet in network.subnets)
    vpc = run.find("vpc", cluster.name, tags)
    if vpc is None:
        ranges = {"cidr": network.cidr, "additional_cidrs": network.additional_cidrs, "ipv6": wants_ipv6}
        if not run.creates("vpc", cluster.name, **ranges):
            return []
        vpc = run.create_tagged("create_vpc", "vpc", tags, CidrBlock=network.cidr)["Vpc"]
        off = list(VPC_DNS)
        lacking = _lacking_ranges(vpc, network.additional_cidrs, wants_ipv6)
    else:
        if vpc["CidrBlock"] != network.cidr:
            raise unchangeable(f"The range of {vpc['VpcId']}", vpc["CidrBlock"], network.cidr)
        off = [name for name in VPC_DNS if not vpc_attribute(run.aws, vpc["VpcId"], name)]
        lacking = _lacking_ranges(vpc, network.additional_cidrs, wants_ipv6)
        if not run.updates("vpc", cluster.name, {}, dict.fromkeys([*off, *lacking], True)):
            off = []
            lacking = {}
    run.values[references.VPC] = vpc["VpcId"]
    for name in off:
        run.ec2("modify_vpc_attribute", VpcId=references.VPC, **{name: {"Value": True}})
    for request in lacking.values():
        run.ec2("associate_vpc_cidr_block", VpcId=references.VPC, **request)
    if not run.preview and (wants_ipv6 or network.additional_cidrs):
        vpc = _once_associated(run, "vpc", VpcIds=[references.VPC])
    return associated_ranges(vpc, 6)


def _lacking_ranges(vpc: Json, additional: tuple[str, ...], wants_ipv6: bool) -> dict[str, Json]:
    """Return the request that adds each."""
    lacking: dict[str, Json] = {c: {"CidrBlock": c} for c in additional if c not in associated_ranges(vpc, 4)}
    blocks = vpc.get("Ipv6CidrBlockAssociationSet", [])
    if wants_ipv6 and not any(block["Ipv6CidrBlockState"]["State"].startswith("associat") for block in blocks):
        lacking["ipv6"] = {"AmazonProvidedIpv6CidrBlock": True}
    return lacking


def _once_associated(run: AwsContext, kind: str, **selection: list[references.Pending]) -> Json:
    """Nothing can be put in a range of a VPC or subnet until AWS has finished adding it."""
    operation, key, _ = KINDS[kind]
    resource: Json = {}

    def outstanding() -> list[str]:
        resource.update(run.ec2(operation, **selection)[key][0])
        return [
            f"{block.get(name) or 'its IPv6 block'} is being added"
            for name in ("CidrBlock", "Ipv6CidrBlock")
            for block in resource.get(f"{name}AssociationSet", [])
            if block[f"{name}State"]["State"] == "associating"
        ]

    wait_for(f"the ranges of the {kind}", outstanding, run.timeout, run.say)
    return resource


def _internet_gateway(run: AwsContext) -> None:
    cluster = run.plan.cluster
    if cluster.network.id or not aws_resources(run.plan).needs_internet_gateway:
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


def _egress_only_gateway(run: AwsContext) -> None:
    cluster = run.plan.cluster
    if cluster.network.id or not aws_resources(run.plan).routes_to(references.EGRESS_ONLY_GATEWAY):
        return
    tags = owned_tags(cluster, cluster.name)
    kind = "egress-only-internet-gateway"
    gateway = run.find("egress_only_gateway", cluster.name, tags)
    if gateway is None and run.creates("egress_only_gateway", cluster.name):
        made = run.create_tagged("create_egress_only_internet_gateway", kind, tags, VpcId=references.VPC)
        gateway = made["EgressOnlyInternetGateway"]
    if gateway is not None:
        run.values[references.EGRESS_ONLY_GATEWAY] = gateway["EgressOnlyInternetGatewayId"]


def ipv6_range(subnet: Subnet, blocks: list[str]) -> str:
    """Return an empty string for an IPv4 subnet, and when none of the VPC's blocks holds the range."""
    return next(filter(None, (within_block(subnet.ipv6_cidr, block) for block in blocks if subnet.ipv6_cidr)), "")


def _subnet(run: AwsContext, resource: SubnetResource, ipv6_blocks: list[str]) -> None:
    spec = resource.spec
    ipv6 = ipv6_range(resource.spec, ipv6_blocks)
    subnet = run.find("subnet", resource.name, resource.tags)
    if subnet is None:
        _require_free_range(run, resource, ipv6)
        if not run.creates("subnet", resource.name, zone=spec.zone, cidr=spec.cidr, ipv6_cidr=spec.ipv6_cidr):
            return
        ranges = {"CidrBlock": spec.cidr or None, "Ipv6CidrBlock": ipv6 or None, "Ipv6Native": spec.ipv6_only or None}
        place = {"VpcId": references.VPC, "AvailabilityZone": spec.zone}
        subnet = run.create_tagged("create_subnet", "subnet", resource.tags, **place, **ranges)["Subnet"]
        add_ipv6 = False
        add_dns64 = spec.ipv6_only
    else:
        add_ipv6, add_dns64 = _subnet_changes(run, resource, subnet, ipv6)
    subnet_id = run.values[references.subnet_id(spec.name)] = subnet["SubnetId"]
    if add_ipv6:
        run.ec2("associate_subnet_cidr_block", SubnetId=subnet_id, Ipv6CidrBlock=ipv6)
    if spec.ipv6_cidr and not run.preview:
        _once_associated(run, "subnet", SubnetIds=[subnet_id])
    if add_dns64:
        run.ec2("modify_subnet_attribute", SubnetId=subnet_id, EnableDns64={"Value": True})


def _require_free_range(run: AwsContext, resource: SubnetResource, ipv6: str) -> None:
    """A subnet that has left the manifest stays in the VPC, and keeps its ranges."""
    for other in run.owned.all["subnet"]:
        taken = filter(None, (other.get("CidrBlock"), *associated_ranges(other, 6)))
        for theirs, own in product(taken, filter(None, (resource.spec.cidr, ipv6))):
            if overlap(own, theirs):
                raise range_in_use(resource.name, own, other["SubnetId"])


def _subnet_changes(run: AwsContext, resource: SubnetResource, subnet: Json, ipv6: str) -> tuple[bool, bool]:
    """Return whether to add the IPv6 range, and whether to turn DNS64 on."""
    spec = resource.spec
    present = associated_ranges(subnet, 6)
    have = f"{subnet.get('CidrBlock') or 'IPv6-only'} in {subnet['AvailabilityZone']}"
    if have != (want := f"{spec.cidr or 'IPv6-only'} in {spec.zone}"):
        raise unchangeable(f"Subnet {resource.name}", have, want)
    if spec.ipv6_cidr and present and ipv6 not in present:
        raise unchangeable(f"The IPv6 range of subnet {resource.name}", present[0], spec.ipv6_cidr)
    add_ipv6 = bool(spec.ipv6_cidr) and not present
    add_dns64 = spec.ipv6_only and not subnet.get("EnableDns64")
    wanted = {"ipv6_cidr": spec.ipv6_cidr if add_ipv6 else None, "dns64": add_dns64 or None}
    return (add_ipv6, add_dns64) if run.updates("subnet", resource.name, {}, wanted) else (False, False)


def _nat_gateway(run: AwsContext, resource: NatGateway) -> None:
    if resource.existing_address:
        address = find_elastic_ip(run.aws, resource.existing_address)
    else:
        address = ensure_elastic_ip(run, resource.name, resource.tags)
    gateway = run.find("nat_gateway", resource.name, resource.tags)
    if gateway is None and run.creates("nat_gateway", resource.name, subnet=resource.subnet):
        place = {"SubnetId": references.subnet_id(resource.subnet), "AllocationId": address["AllocationId"]}
        gateway = run.create_tagged("create_nat_gateway", "natgateway", resource.tags, **place)["NatGateway"]
    if gateway is not None:
        run.values[resource.id] = gateway["NatGatewayId"]
        if resource.existing_address and (have := nat_public_ip(gateway)) not in ("", address["PublicIp"]):
            raise unchangeable(f"The address of NAT gateway {resource.name}", have, address["PublicIp"])
    # The gateway's own address counts: it keeps the one that it was made with.
    if public_ip := (gateway and nat_public_ip(gateway)) or address.get("PublicIp"):
        run.values[references.nat_address(resource.zone)] = public_ip


def wait_for_nat_gateways(run: AwsContext) -> None:
    names = {run.values[gateway.id]: gateway.name for gateway in aws_resources(run.plan).nat_gateways}

    def outstanding() -> list[str]:
        found = run.ec2("describe_nat_gateways", NatGatewayIds=list(names))["NatGateways"] if names else []
        for gateway in found:
            if gateway["State"] == "failed":
                reason = gateway.get("FailureMessage")
                raise SlipwayError(f"AWS could not make NAT gateway {names[gateway['NatGatewayId']]}: {reason}.")
        return [f"{names[one['NatGatewayId']]} is {one['State']}" for one in found if one["State"] != "available"]

    wait_for("the NAT gateways", outstanding, run.timeout, run.say)
