"""The VPC, its subnets and its gateways."""

from collections.abc import Callable
from functools import partial

from .....module_utils.aws.session import Json
from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.waiting import each, together, wait_for
from ....manifest.addresses import overlap, within_block
from ....manifest.spec import Subnet
from ....provider.context import range_in_use, unchangeable
from ..live.ec2 import KINDS, all_ranges, associated_ranges, find_elastic_ip, nat_public_ip, vpc_attribute
from ..model.network import NatGateway, SubnetResource
from ..model.plain import Resource
from ..model.resources import aws_resources
from .context import AwsContext

VPC_DNS = ("EnableDnsSupport", "EnableDnsHostnames")


def ensure_network(context: AwsContext, shared_subnets: dict[str, Json], ipv6_blocks: list[str]) -> None:
    """The last two arguments describe a shared VPC."""
    resources = aws_resources(context.plan)
    jobs: list[Callable[[], object]] = []
    if not context.plan.cluster.network.id:
        ipv6_blocks = _vpc(context, resources.vpc)
        if resources.internet_gateway:
            jobs.append(partial(_internet_gateway, context, resources.internet_gateway))
        if resources.egress_only_gateway:
            jobs.append(partial(context.ensure, resources.egress_only_gateway))
    jobs += [partial(_subnet, context, subnet, ipv6_blocks) for subnet in resources.subnets if not subnet.spec.id]
    together(*jobs)
    for subnet_id, live in shared_subnets.items():
        context.retag("subnet", subnet_id, live, resources.shared_subnet_tags[subnet_id])
    each(partial(_nat_gateway, context), resources.nat_gateways)


def _vpc(context: AwsContext, resource: Resource) -> list[str]:
    """Return its IPv6 blocks, which a preview may not know yet."""
    network = context.plan.cluster.network
    wants_ipv6 = any(subnet.ipv6_cidr for subnet in network.subnets)
    existing = context.find(resource)
    shown = {"cidr": network.cidr, "additional_cidrs": network.additional_cidrs, "ipv6": wants_ipv6}
    vpc = existing or context.create(resource, shown)
    if vpc is None:
        return []
    if existing and vpc["CidrBlock"] != network.cidr:
        raise unchangeable(f"The range of {vpc['VpcId']}", vpc["CidrBlock"], network.cidr)
    compared = () if context.outline else VPC_DNS
    off = [name for name in compared if not (existing and vpc_attribute(context.aws, vpc["VpcId"], name))]
    lacking = _lacking_ranges(vpc, network.additional_cidrs, wants_ipv6)
    if not existing or context.updates("vpc", resource.name, {}, dict.fromkeys([*off, *lacking], True)):
        for name in off:
            context.ec2("modify_vpc_attribute", VpcId=resource.id, **{name: {"Value": True}})
        for request in lacking.values():
            context.ec2("associate_vpc_cidr_block", VpcId=resource.id, **request)
    if not context.preview and (wants_ipv6 or network.additional_cidrs):
        vpc = _once_associated(context, "vpc", VpcIds=[resource.id])
    return associated_ranges(vpc, 6)


def _lacking_ranges(vpc: Json, additional: tuple[str, ...], wants_ipv6: bool) -> dict[str, Json]:
    """Return the request that adds each."""
    lacking: dict[str, Json] = {c: {"CidrBlock": c} for c in additional if c not in associated_ranges(vpc, 4)}
    blocks = vpc.get("Ipv6CidrBlockAssociationSet", [])
    if wants_ipv6 and not any(block["Ipv6CidrBlockState"]["State"].startswith("associat") for block in blocks):
        lacking["ipv6"] = {"AmazonProvidedIpv6CidrBlock": True}
    return lacking


def _once_associated(context: AwsContext, kind: str, **selection: list[references.Pending]) -> Json:
    """Nothing can be put in a range of a VPC or subnet until AWS has finished adding it."""
    resource: Json = {}

    def outstanding() -> list[str]:
        listed = context.ec2(KINDS[kind].describe, **selection)[KINDS[kind].list_key]
        if not listed:
            return ["it is not listed"]
        resource.update(listed[0])
        return [
            f"{block.get(name) or 'its IPv6 block'} is being added"
            for name in ("CidrBlock", "Ipv6CidrBlock")
            for block in resource.get(f"{name}AssociationSet", [])
            if block[f"{name}State"]["State"] == "associating"
        ]

    wait_for(f"the ranges of the {kind}", outstanding, context.timeout, context.say)
    return resource


def _internet_gateway(context: AwsContext, resource: Resource) -> None:
    if gateway := context.find(resource):
        have = {"attached": bool(gateway.get("Attachments"))}
        attach = context.updates(resource.kind, resource.name, have, {"attached": True})
    else:
        attach = context.create(resource) is not None
    if attach:
        context.ec2("attach_internet_gateway", InternetGatewayId=resource.id, VpcId=references.VPC)


def ipv6_range(subnet: Subnet, blocks: list[str]) -> str:
    """Return an empty string for an IPv4 subnet, and when none of the VPC's blocks holds the range."""
    return next(filter(None, (within_block(subnet.ipv6_cidr, block) for block in blocks if subnet.ipv6_cidr)), "")


def _subnet(context: AwsContext, resource: SubnetResource, ipv6_blocks: list[str]) -> None:
    spec = resource.spec
    ipv6 = ipv6_range(spec, ipv6_blocks)
    if subnet := context.find(resource):
        add_ipv6, add_dns64 = _subnet_changes(context, resource, subnet, ipv6)
    else:
        _require_free_range(context, resource, ipv6)
        shown = {"zone": spec.zone, "cidr": spec.cidr, "ipv6_cidr": spec.ipv6_cidr}
        if not context.create(resource, shown, Ipv6CidrBlock=ipv6 or None, Ipv6Native=spec.ipv6_only or None):
            return
        add_ipv6 = False
        add_dns64 = spec.ipv6_only
    if add_ipv6:
        context.ec2("associate_subnet_cidr_block", SubnetId=resource.id, Ipv6CidrBlock=ipv6)
    if spec.ipv6_cidr and not context.preview:
        _once_associated(context, "subnet", SubnetIds=[resource.id])
    if add_dns64:
        context.ec2("modify_subnet_attribute", SubnetId=resource.id, EnableDns64={"Value": True})


def overlaps_subnet(cidr: str, subnet: Json) -> bool:
    return bool(cidr) and any(overlap(cidr, taken) for taken in all_ranges(subnet))


def _require_free_range(context: AwsContext, resource: SubnetResource, ipv6: str) -> None:
    """A subnet that has left the manifest stays in the VPC, and keeps its ranges."""
    for other in context.owned.all["subnet"]:
        for wanted in (resource.spec.cidr, ipv6):
            if overlaps_subnet(wanted, other):
                raise range_in_use(resource.name, wanted, other["SubnetId"])


def _subnet_changes(context: AwsContext, resource: SubnetResource, subnet: Json, ipv6: str) -> tuple[bool, bool]:
    """Return whether to add the IPv6 range, and whether to turn DNS64 on."""
    spec = resource.spec
    present = associated_ranges(subnet, 6)
    have = f"{subnet.get('CidrBlock') or 'IPv6-only'} in {subnet['AvailabilityZone']}"
    want = f"{spec.cidr or 'IPv6-only'} in {spec.zone}"
    if have != want:
        raise unchangeable(f"Subnet {resource.name}", have, want)
    if spec.ipv6_cidr and present and ipv6 not in present:
        raise unchangeable(f"The IPv6 range of subnet {resource.name}", present[0], spec.ipv6_cidr)
    add_ipv6 = bool(spec.ipv6_cidr) and not present
    add_dns64 = spec.ipv6_only and not subnet.get("EnableDns64")
    wanted = {"ipv6_cidr": spec.ipv6_cidr if add_ipv6 else None, "dns64": add_dns64 or None}
    return (add_ipv6, add_dns64) if context.updates("subnet", resource.name, {}, wanted) else (False, False)


def _nat_gateway(context: AwsContext, resource: NatGateway) -> None:
    if resource.existing_address:
        address = find_elastic_ip(context.aws, resource.existing_address)
        context.values[resource.address.id] = address["AllocationId"]
    else:
        address = context.ensure(resource.address)
    # A gateway keeps the address that it was made with.
    in_use = nat_public_ip(context.ensure(resource, subnet=resource.subnet))
    if resource.existing_address and in_use not in ("", address["PublicIp"]):
        raise unchangeable(f"The address of NAT gateway {resource.name}", in_use, address["PublicIp"])
    if public_ip := in_use or address.get("PublicIp"):
        context.values[references.nat_address(resource.zone)] = public_ip


def wait_for_nat_gateways(context: AwsContext) -> None:
    names = {context.values[gateway.id]: gateway.name for gateway in aws_resources(context.plan).nat_gateways}

    def outstanding() -> list[str]:
        gateways = context.ec2("describe_nat_gateways", NatGatewayIds=list(names))["NatGateways"] if names else []
        for gateway in gateways:
            if gateway["State"] == "failed":
                reason = gateway.get("FailureMessage")
                raise SlipwayError(f"AWS could not make NAT gateway {names[gateway['NatGatewayId']]}: {reason}.")
        states = dict.fromkeys(names, "not listed") | {nat["NatGatewayId"]: nat["State"] for nat in gateways}
        return [f"{names[key]} is {state}" for key, state in states.items() if state != "available"]

    wait_for("the NAT gateways", outstanding, context.timeout, context.say)
