"""The parts of the network that the manifest names and someone else owns."""

from __future__ import annotations

from ipaddress import IPv4Network

from ...module_utils.aws.session import Aws, Json
from ..manifest.findings import Findings
from ..manifest.spec import Dns, Subnet
from ..model import references
from ..model.firewall import ANYWHERE
from ..model.plan import Plan
from ..model.references import Values
from .network import VPC_DNS, nat_public_ip, vpc_attribute
from .run import describe


def survey_network(aws: Aws, plan: Plan, values: Values, findings: Findings) -> dict[str, Json]:
    """Fill in the values of what is shared, and return the shared subnets by id."""
    network = plan.cluster.network
    shared = _shared_vpc(aws, plan, values, findings) if network.id else {}
    tables = describe(aws, "route_table", {"vpc-id": network.id}) if shared else []
    gateways = {subnet.zone: subnet.egress for subnet in network.subnets if subnet.egress.startswith("nat-")}
    for subnet in network.subnets:
        if subnet.id in shared and (table := _table_of(subnet, tables)):
            values[references.subnet_id(subnet.name)] = subnet.id
            values[references.route_table_of(subnet.name)] = table["RouteTableId"]
            way_out: Json = next((r for r in table["Routes"] if r.get("DestinationCidrBlock") == ANYWHERE), {})
            if "NatGatewayId" in way_out:
                gateways.setdefault(subnet.zone, way_out["NatGatewayId"])
    live = describe(aws, "nat_gateway", {"nat-gateway-id": sorted(set(gateways.values()))}) if gateways else []
    addresses = {gateway["NatGatewayId"]: nat_public_ip(gateway) for gateway in live}
    for zone, gateway in gateways.items():
        if gateway not in addresses:
            findings.error(
                "missing", gateway, f"The NAT gateway of {zone} does not exist. Correct the subnet's egress."
            )
        elif addresses[gateway]:
            values[references.nat_address(zone)] = addresses[gateway]
    _check_nat_addresses(plan, values, findings)
    return shared


def _shared_vpc(aws: Aws, plan: Plan, values: Values, findings: Findings) -> dict[str, Json]:
    cluster, network = plan.cluster, plan.cluster.network
    vpc = next(iter(describe(aws, "vpc", {"vpc-id": network.id})), None)
    if vpc is None:
        findings.error("missing", "spec.networkID", f"{cluster.region} has no VPC {network.id}. Correct the id.")
        return {}
    values[references.VPC] = network.id
    ranges = [IPv4Network(block["CidrBlock"]) for block in vpc["CidrBlockAssociationSet"]]
    if network.kubenet and any(block.overlaps(IPv4Network(network.pod_cidr)) for block in ranges):
        findings.error("cidr", "spec.podCIDR", f"{network.pod_cidr} overlaps the ranges of {network.id}. Move it.")
    if cluster.dns == Dns.PRIVATE:
        for name in VPC_DNS:
            if not vpc_attribute(aws, network.id, name):
                findings.error("vpc-dns", network.id, f"A private zone answers only with {name} on. Turn it on.")
    if plan.aws.needs_internet_gateway:
        gateways = describe(aws, "internet_gateway", {"attachment.vpc-id": network.id})
        if gateways:
            values[references.INTERNET_GATEWAY] = gateways[0]["InternetGatewayId"]
        else:
            findings.error("no-route", network.id, "Public subnets need an internet gateway in this VPC. Attach one.")
    live = {subnet["SubnetId"]: subnet for subnet in describe(aws, "subnet", {"vpc-id": network.id})}
    for index, subnet in enumerate(network.subnets):
        field, found = f"spec.subnets[{index}]", live.get(subnet.id)
        if not subnet.id:
            if not any(IPv4Network(subnet.cidr).subnet_of(block) for block in ranges):
                findings.error("cidr", f"{field}.cidr", f"{subnet.cidr} is outside {network.id}. Choose a range in it.")
        elif found is None:
            findings.error("missing", f"{field}.id", f"{network.id} has no subnet {subnet.id}. Correct the id.")
        elif found["AvailabilityZone"] != subnet.zone:
            findings.error("conflict", f"{field}.zone", f"{subnet.id} is in {found['AvailabilityZone']}. Say so.")
    return {subnet.id: live[subnet.id] for subnet in network.subnets if subnet.id in live}


def _table_of(subnet: Subnet, tables: list[Json]) -> Json | None:
    associations = [(association, table) for table in tables for association in table["Associations"]]
    own = (table for association, table in associations if association.get("SubnetId") == subnet.id)
    return next(own, None) or next((table for association, table in associations if association.get("Main")), None)


def _check_nat_addresses(plan: Plan, values: Values, findings: Findings) -> None:
    known = {*values, *(references.nat_address(gateway.zone) for gateway in plan.aws.nat_gateways)}
    for rule in plan.rules:
        if isinstance(rule.peer, references.Pending) and rule.peer not in known:
            findings.error(
                "no-rule",
                "spec.subnets",
                f"The flow {rule.purpose} needs {rule.peer} let in at the public balancer, but that zone's workers "
                "leave by no NAT gateway. Set their subnet's egress to say how they do.",
            )
