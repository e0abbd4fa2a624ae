"""Finding EC2's resources, and reading their descriptions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .....module_utils.aws.batches import filters
from .....module_utils.aws.session import Aws, Json
from .....module_utils.aws.tags import tag_dict
from .....module_utils.common import tags
from .....module_utils.common.errors import SlipwayError
from ....core.waiting import each


class Kind(NamedTuple):
    """How EC2's API names one kind of resource."""

    describe: str
    list_key: str
    id_key: str
    create: str
    tagged_as: str


def _regular(noun: str) -> Kind:
    title = noun.title().replace("_", "")
    return Kind(f"describe_{noun}s", f"{title}s", f"{title}Id", f"create_{noun}", noun.replace("_", "-"))


# The kinds that apply looks up by the cluster's tag before it starts.
_OWNED_KINDS = {
    **{noun: _regular(noun) for noun in ("vpc", "subnet", "internet_gateway", "route_table")},
    **{noun: _regular(noun) for noun in ("network_interface", "volume", "launch_template")},
    "egress_only_gateway": _regular("egress_only_internet_gateway"),
    "elastic_ip": Kind("describe_addresses", "Addresses", "AllocationId", "allocate_address", "elastic-ip"),
    "nat_gateway": _regular("nat_gateway")._replace(tagged_as="natgateway"),
}
KINDS = {
    **_OWNED_KINDS,
    **{noun: _regular(noun) for noun in ("vpc_endpoint", "transit_gateway", "vpc_peering_connection")},
    "dhcp_options": _regular("dhcp_option")._replace(id_key="DhcpOptionsId", create="", tagged_as="dhcp-options"),
    "instance": _regular("instance")._replace(create="run_instances"),
    "key_pair": _regular("key_pair")._replace(create="import_key_pair"),
    "security_group": _regular("security_group")._replace(id_key="GroupId"),
}
Selection = Mapping[str, str | list[str]]
_GONE = ("deleting", "deleted", "failed", "rejected", "expired")


def describe_all(aws: Aws, kind: str, selection: Selection) -> list[Json]:
    """Return what the filters select, in whatever state."""
    parameters = {"Filter" if kind == "nat_gateway" else "Filters": filters(dict(selection)) or None}
    if kind == "instance":
        reservations = aws.pages("ec2", "describe_instances", "Reservations", **parameters)
        return [instance for reservation in reservations for instance in reservation["Instances"]]
    return aws.pages("ec2", KINDS[kind].describe, KINDS[kind].list_key, **parameters)


def describe(aws: Aws, kind: str, selection: Selection) -> list[Json]:
    """Return what the filters select, but for what is gone or going."""
    return [resource for resource in describe_all(aws, kind, selection) if state_of(resource) not in _GONE]


def state_of(resource: Json) -> str:
    return str(resource.get("State", "")).lower()


def owned_by(cluster: str) -> Selection:
    return {f"tag:{tags.ownership(cluster)}": "owned"}


def tags_of(resource: Json) -> dict[str, str]:
    return tag_dict(resource.get("Tags") or resource.get("TagSet"))


class Owned:
    """The EC2 resources that the cluster's tag says it owns: one call for each kind."""

    def __init__(self, aws: Aws, cluster: str) -> None:
        self.all = dict(each(lambda kind: (kind, describe(aws, kind, owned_by(cluster))), _OWNED_KINDS))
        # A group's cloudLabels may give its template any Name tag.
        self.templates = {one["LaunchTemplateName"]: one for one in self.all["launch_template"]}

    def get(self, kind: str, name: str) -> Json | None:
        found = [one for one in self.all[kind] if tags_of(one).get("Name") == name]
        if len(found) > 1:
            ids = " and ".join(one[KINDS[kind].id_key] for one in found)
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
    endpoints = describe(aws, "vpc_endpoint", owned_by(cluster))
    return {tags_of(endpoint).get("Name") or endpoint["VpcEndpointId"]: endpoint for endpoint in endpoints}
