"""The parts of the network that the manifest names and someone else owns."""

from .....module_utils.aws.session import Aws, Json
from .....module_utils.common import tags
from ....core import references
from ....core.findings import Findings
from ....core.references import Values
from ....manifest.addresses import inside, is_place_in_block, overlap
from ....manifest.spec import Cluster, Dns, Subnet
from ....model.firewall import ANYWHERE
from ....model.plan import Plan
from ..live.ec2 import associated_ranges, describe, nat_public_ip, table_of, tags_of, vpc_attribute
from ..model.resources import aws_resources
from .network import VPC_DNS, ipv6_range, overlaps_subnet


def zones_of_shared_subnets(aws: Aws, cluster: Cluster) -> dict[str, str]:
    """Return the zones that the manifest leaves out, by their fields."""
    lacking = {index: subnet.id for index, subnet in enumerate(cluster.network.subnets) if not subnet.zone}
    subnets = describe(aws, "subnet", {"subnet-id": sorted(lacking.values())}) if lacking else []
    zones = {subnet["SubnetId"]: subnet["AvailabilityZone"] for subnet in subnets}
    return {f"spec.subnets[{index}].zone": zones[subnet] for index, subnet in lacking.items() if subnet in zones}


def discover_network(aws: Aws, plan: Plan, vpc: Json | None, values: Values, findings: Findings) -> dict[str, Json]:
    """Fill in the values of what is shared, and return the shared subnets by id. The VPC may be the cluster's own."""
    network = plan.cluster.network
    shared = {}
    if network.id and vpc is None:
        findings.error("missing", "spec.networkID", f"{aws.region} has no VPC {network.id}. Correct the id.")
        return {}
    _check_ipv6_ranges(plan.cluster, associated_ranges(vpc or {}, 6), findings)
    if network.id and vpc:
        _shared_vpc(aws, plan, vpc, values, findings)
        shared = _shared_subnets(aws, plan.cluster, vpc, findings)
    tables = describe(aws, "route_table", {"vpc-id": network.id}) if shared else []
    gateways = {s.zone: s.egress for s in network.subnets if s.egress.startswith("nat-") and not s.public}
    for subnet in network.subnets:
        if subnet.id in shared and (table := table_of(subnet.id, tables)):
            values[references.subnet_id(subnet.name)] = subnet.id
            values[references.route_table_of(subnet.name)] = table["RouteTableId"]
            default: Json = next((r for r in table["Routes"] if r.get("DestinationCidrBlock") == ANYWHERE), {})
            if "NatGatewayId" in default:
                gateways.setdefault(subnet.zone, default["NatGatewayId"])
    live = describe(aws, "nat_gateway", {"nat-gateway-id": sorted(set(gateways.values()))}) if gateways else []
    addresses = {gateway["NatGatewayId"]: nat_public_ip(gateway) for gateway in live}
    for zone, gateway in gateways.items():
        if addresses.get(gateway):
            values[references.nat_address(zone)] = addresses[gateway]
    _check_nat_addresses(plan, values, findings)
    return shared


def _check_ipv6_ranges(cluster: Cluster, blocks: list[str], findings: Findings) -> None:
    for index, subnet in enumerate(cluster.network.subnets):
        if subnet.id or not subnet.ipv6_cidr or ipv6_range(subnet, blocks):
            continue
        if blocks:
            message = f"The VPC's block {', '.join(blocks)} does not hold {subnet.ipv6_cidr}. Write it like /64#1."
        elif cluster.network.id:
            message = f"{cluster.network.id} has no IPv6 block. Have its owner add one."
        elif not is_place_in_block(subnet.ipv6_cidr):
            message = "AWS has yet to choose the VPC's IPv6 block. Give a place in it instead, such as /64#1."
        else:
            continue
        findings.error("cidr", f"spec.subnets[{index}].ipv6CIDR", message)


def _shared_vpc(aws: Aws, plan: Plan, vpc: Json, values: Values, findings: Findings) -> None:
    cluster = plan.cluster
    network = plan.cluster.network
    values[references.VPC] = network.id
    own_ranges = {"spec.serviceClusterIPRange": network.service_cidr}
    if network.uses_pod_cidr:
        own_ranges["spec.podCIDR"] = network.pod_cidr
    for field, cidr in own_ranges.items():
        if any(overlap(cidr, block) for block in associated_ranges(vpc, 4)):
            findings.error("cidr", field, f"{cidr} overlaps the ranges of {network.id}. Move it.")
    if cluster.dns == Dns.PRIVATE:
        for name in VPC_DNS:
            if not vpc_attribute(aws, network.id, name):
                findings.error("vpc-dns", network.id, f"A private zone answers only with {name} on. Turn it on.")
    if aws_resources(plan).internet_gateway:
        gateways = describe(aws, "internet_gateway", {"attachment.vpc-id": network.id})
        if gateways:
            values[references.INTERNET_GATEWAY] = gateways[0]["InternetGatewayId"]
        else:
            findings.error("no-route", network.id, "Public addresses need an internet gateway in the VPC. Attach one.")
    if aws_resources(plan).egress_only_gateway:
        # This call has no filter for the VPC.
        for gateway in describe(aws, "egress_only_gateway", {}):
            if any(attachment["VpcId"] == network.id for attachment in gateway.get("Attachments", [])):
                values[references.EGRESS_ONLY_GATEWAY] = gateway["EgressOnlyInternetGatewayId"]
        if references.EGRESS_ONLY_GATEWAY not in values:
            message = "Private IPv6 subnets need an egress-only internet gateway in this VPC. Create one."
            findings.error("no-route", network.id, message)


def _shared_subnets(aws: Aws, cluster: Cluster, vpc: Json, findings: Findings) -> dict[str, Json]:
    network = cluster.network
    live = {subnet["SubnetId"]: subnet for subnet in describe(aws, "subnet", {"vpc-id": network.id})}
    of_others = [other for other in live.values() if tags_of(other).get(tags.ownership(cluster.name)) != "owned"]
    for index, subnet in enumerate(network.subnets):
        field = f"spec.subnets[{index}]"
        if not subnet.id:
            _check_room(subnet, field, vpc, of_others, findings)
        elif subnet.id in live:
            _check_as_described(subnet, field, live[subnet.id], findings)
        else:
            findings.error("missing", f"{field}.id", f"{network.id} has no subnet {subnet.id}. Correct the id.")
    return {subnet.id: live[subnet.id] for subnet in network.subnets if subnet.id in live}


def _check_room(subnet: Subnet, field: str, vpc: Json, others: list[Json], findings: Findings) -> None:
    if subnet.cidr and not any(inside(subnet.cidr, block) for block in associated_ranges(vpc, 4)):
        findings.error("cidr", f"{field}.cidr", f"{subnet.cidr} is outside {vpc['VpcId']}. Choose a range in it.")
    for key, cidr in (("cidr", subnet.cidr), ("ipv6CIDR", ipv6_range(subnet, associated_ranges(vpc, 6)))):
        for other in others:
            if overlaps_subnet(cidr, other):
                message = f"{cidr} overlaps {other['SubnetId']}. Choose a free range, or use that subnet by its id."
                findings.error("cidr", f"{field}.{key}", message)


def _check_as_described(subnet: Subnet, field: str, live: Json, findings: Findings) -> None:
    if live["AvailabilityZone"] != subnet.zone:
        findings.error("conflict", f"{field}.zone", f"{subnet.id} is in {live['AvailabilityZone']}. Say so.")
    if subnet.cidr and live.get("CidrBlock") != subnet.cidr:
        actual = live.get("CidrBlock") or "no IPv4 range"
        findings.error("conflict", f"{field}.cidr", f"{subnet.id} has {actual}. Say so, or remove this.")
    if subnet.ipv6_cidr and not associated_ranges(live, 6):
        findings.error("conflict", f"{field}.ipv6CIDR", f"{subnet.id} has no IPv6 range. Add one, or remove this.")


def _check_nat_addresses(plan: Plan, values: Values, findings: Findings) -> None:
    known = {*values, *(references.nat_address(gateway.zone) for gateway in aws_resources(plan).nat_gateways)}
    for rule in plan.rules:
        if isinstance(rule.peer, references.Pending) and rule.peer not in known:
            findings.error(
                "no-rule",
                "spec.subnets",
                f"The flow {rule.purpose} needs {rule.peer} let in at the public balancer, but that zone's workers "
                "leave by no NAT gateway. Set their subnet's egress to say how they do.",
            )
