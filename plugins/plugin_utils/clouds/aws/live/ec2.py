"""Finding EC2's resources, and reading their descriptions."""

from __future__ import annotations

from .....module_utils.aws.batches import filters
from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_dict
from .....module_utils.common import tags
from .....module_utils.common.errors import SlipwayError
from .....module_utils.common.tags import ownership
from ....core.waiting import each

# Each kind's describing call, the key of its list, and the key of its id.
KINDS = {
    "vpc": ("describe_vpcs", "Vpcs", "VpcId"),
    "subnet": ("describe_subnets", "Subnets", "SubnetId"),
    "internet_gateway": ("describe_internet_gateways", "InternetGateways", "InternetGatewayId"),
    "egress_only_gateway": (
        "describe_egress_only_internet_gateways",
        "EgressOnlyInternetGateways",
        "EgressOnlyInternetGatewayId",
    ),
    "elastic_ip": ("describe_addresses", "Addresses", "AllocationId"),
    "nat_gateway": ("describe_nat_gateways", "NatGateways", "NatGatewayId"),
    "route_table": ("describe_route_tables", "RouteTables", "RouteTableId"),
    "network_interface": ("describe_network_interfaces", "NetworkInterfaces", "NetworkInterfaceId"),
    "volume": ("describe_volumes", "Volumes", "VolumeId"),
    "launch_template": ("describe_launch_templates", "LaunchTemplates", "LaunchTemplateId"),
}
_GONE = ("deleting", "deleted", "failed", "rejected", "expired")


def describe(aws: Aws, kind: str, selection: dict[str, str | list[str]]) -> list[Json]:
    operation, key, _ = KINDS[kind]
    name = "Filter" if kind == "nat_gateway" else "Filters"
    found = aws.pages("ec2", operation, key, **{name: filters(selection) or None})
    return [one for one in found if one.get("State") not in _GONE]


def tags_of(resource: Json) -> dict[str, str]:
    return tag_dict(resource.get("Tags") or resource.get("TagSet"))


class Owned:
    """The EC2 resources that the cluster's tag says it owns: one call for each kind."""

    def __init__(self, aws: Aws, cluster: str) -> None:
        selection: dict[str, str | list[str]] = {f"tag:{tags.ownership(cluster)}": "owned"}
        self.all = dict(zip(KINDS, each(lambda kind: describe(aws, kind, selection), KINDS), strict=True))
        # A group's cloudLabels may give its template any Name tag.
        self.templates = {one["LaunchTemplateName"]: one for one in self.all["launch_template"]}

    def get(self, kind: str, name: str) -> Json | None:
        found = [one for one in self.all[kind] if tags_of(one).get("Name") == name]
        if len(found) > 1:
            ids = " and ".join(one[KINDS[kind][2]] for one in found)
            raise SlipwayError(
                f"{ids} are both tagged as the cluster's {kind} {name}. Delete or rename the unused one."
            )
        return found[0] if found else None


def associated_ranges(resource: Json, version: int) -> list[str]:
    """Return the ranges of one IP version that a VPC or a subnet has, or is getting."""
    key = "CidrBlock" if version == 4 else "Ipv6CidrBlock"
    blocks = resource.get(f"{key}AssociationSet", [])
    return [one[key] for one in blocks if one.get(key) and one[f"{key}State"]["State"].startswith("associat")]


def table_of(subnet_id: str, tables: list[Json]) -> Json | None:
    """A subnet with no table of its own has the VPC's main one."""
    associations = [(association, table) for table in tables for association in table["Associations"]]
    own = (table for association, table in associations if association.get("SubnetId") == subnet_id)
    return next(own, None) or next((table for association, table in associations if association.get("Main")), None)


def ipv6_address_of(interface: Json) -> str:
    return next((str(one["Ipv6Address"]) for one in interface.get("Ipv6Addresses", [])), "")


def vpc_attribute(aws: Aws, vpc_id: str, name: str) -> bool:
    answer = aws.call("ec2", "describe_vpc_attribute", VpcId=vpc_id, Attribute=name[0].lower() + name[1:])
    return bool(answer[name]["Value"])


def find_elastic_ip(aws: Aws, id_or_address: str) -> Json:
    key = "allocation-id" if id_or_address.startswith("eipalloc-") else "public-ip"
    return next(iter(describe(aws, "elastic_ip", {key: id_or_address})), {})


def nat_public_ip(gateway: Json) -> str:
    return next((str(one["PublicIp"]) for one in gateway.get("NatGatewayAddresses", []) if "PublicIp" in one), "")


def live_endpoints(aws: Aws, cluster: str) -> dict[str, Json]:
    selection = filters({f"tag:{ownership(cluster)}": "owned"})
    found = aws.pages("ec2", "describe_vpc_endpoints", "VpcEndpoints", Filters=selection)
    return {tags_of(one).get("Name", one["VpcEndpointId"]): one for one in found if one["State"].lower() not in _GONE}
