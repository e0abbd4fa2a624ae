"""One pass over AWS, and the EC2 resources that the cluster owns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .....module_utils.aws.batches import filters
from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_dict, tag_list, tag_specifications
from .....module_utils.common import tags
from .....module_utils.common.changes import Change, differing
from .....module_utils.common.errors import SlipwayError
from ....core.references import Values
from ....core.waiting import Say, each
from ....model.plan import Plan
from ....provider.context import ApplyContext

# EC2 may not yet show something that was just made.
NOT_YET_VISIBLE = (
    *(f"Invalid{kind}ID.NotFound" for kind in ("Vpc", "Subnet", "InternetGateway", "Gateway", "RouteTable")),
    *(f"Invalid{kind}ID.NotFound" for kind in ("Allocation", "NatGateway", "NetworkInterface")),
    "InvalidEgressOnlyInternetGatewayId.NotFound",
    "InvalidGroup.NotFound",
    "InvalidSecurityGroupID.NotFound",
    "NatGatewayNotFound",
)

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
_GONE = ("deleting", "deleted", "failed")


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


@dataclass
class AwsContext(ApplyContext):
    aws: Aws
    plan: Plan
    owned: Owned
    values: Values
    preview: bool
    say: Say
    timeout: int
    changes: list[Change] = field(default_factory=list)
    oversized: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    unbuilt: list[str] = field(default_factory=list)
    # The ids of the batches that it has sent to Route 53.
    record_changes: list[str] = field(default_factory=list)
    # Whether the cloud is Terraform's, and is to stay so.
    for_terraform: bool = False

    def ec2(self, operation: str, **parameters: Any) -> Json:
        return self.aws.eventually(NOT_YET_VISIBLE, "ec2", operation, **self.values.resolve(parameters))

    def create_tagged(self, operation: str, resource_type: str, own_tags: dict[str, str], **parameters: Any) -> Json:
        """Tags go in the creating call, so a run that is cut off leaves nothing that the next cannot find."""
        return self.ec2(operation, TagSpecifications=tag_specifications(resource_type, own_tags), **parameters)

    def find(self, kind: str, name: str, want_tags: dict[str, str]) -> Json | None:
        """Return the cluster's own resource, with its tags brought up to date."""
        resource = self.owned.get(kind, name)
        if resource is not None:
            self.retag(kind, name, resource, want_tags)
        return resource

    def retag(self, kind: str, name: str, resource: Json, want: dict[str, str]) -> None:
        have = tags_of(resource)
        lacking = differing(have, want)
        if lacking and self.updates(
            kind, name, {"tags": {k: have[k] for k in lacking if k in have}}, {"tags": lacking}
        ):
            self.ec2("create_tags", Resources=[resource[KINDS[kind][2]]], Tags=tag_list(lacking))


def associated_ranges(resource: Json, version: int) -> list[str]:
    """Return the ranges of one IP version that a VPC or a subnet has, or is getting."""
    key = "CidrBlock" if version == 4 else "Ipv6CidrBlock"
    blocks = resource.get(f"{key}AssociationSet", [])
    return [one[key] for one in blocks if one.get(key) and one[f"{key}State"]["State"].startswith("associat")]
