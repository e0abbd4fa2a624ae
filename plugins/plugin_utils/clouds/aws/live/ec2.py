"""Finding EC2's resources, and reading their descriptions."""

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
    delete: str
    tagged_as: str


def _regular(noun: str) -> Kind:
    title = noun.title().replace("_", "")
    tagged_as = noun.replace("_", "-")
    return Kind(f"describe_{noun}s", f"{title}s", f"{title}Id", f"create_{noun}", f"delete_{noun}", tagged_as)


# The kinds that apply looks up by the cluster's tag before it starts.
_OWNED_KINDS = {
    **{noun: _regular(noun) for noun in ("vpc", "subnet", "internet_gateway", "route_table")},
    **{noun: _regular(noun) for noun in ("network_interface", "volume", "launch_template")},
    "egress_only_gateway": _regular("egress_only_internet_gateway"),
    "elastic_ip": Kind(
        "describe_addresses", "Addresses", "AllocationId", "allocate_address", "release_address", "elastic-ip"
    ),
    "nat_gateway": _regular("nat_gateway")._replace(tagged_as="natgateway"),
}
# The prover needs all of these that are in the VPC, so one listing serves both.
_SHARED_WITH_PROVER = ("subnet", "route_table")
KINDS = {
    **_OWNED_KINDS,
    **{noun: _regular(noun) for noun in ("vpc_endpoint", "transit_gateway", "vpc_peering_connection")},
    **{noun: _regular(noun) for noun in ("instance_type", "network_acl", "security_group_rule")},
    "dhcp_options": _regular("dhcp_options")._replace(describe="describe_dhcp_options", list_key="DhcpOptions"),
    "instance": _regular("instance")._replace(create="run_instances", delete="terminate_instances"),
    "key_pair": _regular("key_pair")._replace(create="import_key_pair"),
    "security_group": _regular("security_group")._replace(id_key="GroupId"),
}
Selection = Mapping[str, str | list[str]]
# EC2 leaves such images out unless asked.
WITHDRAWN_TOO = {"IncludeDeprecated": True, "IncludeDisabled": True}
_GONE = ("deleting", "deleted", "failed", "rejected", "expired")


def filter_parameters(kind: str, selection: Selection) -> Json:
    return {"Filter" if kind == "nat_gateway" else "Filters": filters(dict(selection)) or None}


def describe_all(aws: Aws, kind: str, selection: Selection) -> list[Json]:
    """Return what the filters select, in whatever state."""
    parameters = filter_parameters(kind, selection)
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


def is_lasting(interface: Json) -> bool:
    """Whether it outlives instances. One that a launch has made has all its group's tags, and so the same Name."""
    has_role = any(key.startswith("k8s.io/role/") for key in tags_of(interface))
    return bool(interface.get("Description")) or not has_role


class Owned:
    """The EC2 resources that the cluster's tag says it owns: one call for each kind."""

    def __init__(self, aws: Aws, cluster: str, names: Mapping[str, list[str]]) -> None:
        """Of a kind in `names`, only those with these Name tags are read."""
        vpcs = describe(aws, "vpc", owned_by(cluster))

        def read(kind: str) -> list[Json]:
            if kind in names:
                return describe(aws, kind, {**owned_by(cluster), "tag:Name": names[kind]}) if names[kind] else []
            if kind in _SHARED_WITH_PROVER and len(vpcs) == 1:
                in_vpc = describe(aws, kind, {"vpc-id": vpcs[0]["VpcId"]})
                return [live for live in in_vpc if tags_of(live).get(tags.ownership(cluster)) == "owned"]
            return vpcs if kind == "vpc" else describe(aws, kind, owned_by(cluster))

        self.all = dict(zip(_OWNED_KINDS, each(read, _OWNED_KINDS), strict=True))
        self.all["network_interface"] = list(filter(is_lasting, self.all["network_interface"]))
        # A group's cloudLabels may give its template any Name tag.
        self.templates = {template["LaunchTemplateName"]: template for template in self.all["launch_template"]}

    def get(self, kind: str, name: str) -> Json | None:
        matches = [live for live in self.all[kind] if tags_of(live).get("Name") == name]
        if len(matches) > 1:
            ids = " and ".join(live[KINDS[kind].id_key] for live in matches)
            problem = f"{ids} are both tagged as the cluster's {kind} {name}."
            raise SlipwayError(f"{problem} Delete or rename the unused one.")
        return matches[0] if matches else None


def associated_ranges(resource: Json, version: int) -> list[str]:
    """Return the ranges of one IP version that a VPC or a subnet has, or is getting."""
    key = "CidrBlock" if version == 4 else "Ipv6CidrBlock"
    blocks = resource.get(f"{key}AssociationSet", [])
    return [block[key] for block in blocks if block.get(key) and block[f"{key}State"]["State"].startswith("associat")]


def is_main(table: Json) -> bool:
    return any(link.get("Main") for link in table.get("Associations", []))


def table_of(subnet_id: str, tables: list[Json]) -> Json | None:
    """Return the subnet's route table, which is the VPC's main one unless it has its own."""
    explicit = (table for table in tables for link in table["Associations"] if link.get("SubnetId") == subnet_id)
    return next(explicit, None) or next(filter(is_main, tables), None)


def ipv6_address_of(interface: Json) -> str:
    return next((str(entry["Ipv6Address"]) for entry in interface.get("Ipv6Addresses", [])), "")


def vpc_attribute(aws: Aws, vpc_id: str, name: str) -> bool:
    answer = aws.call("ec2", "describe_vpc_attribute", VpcId=vpc_id, Attribute=name[0].lower() + name[1:])
    return bool(answer[name]["Value"])


def find_elastic_ip(aws: Aws, id_or_address: str) -> Json:
    key = "allocation-id" if id_or_address.startswith("eipalloc-") else "public-ip"
    return next(iter(describe(aws, "elastic_ip", {key: id_or_address})), {})


def nat_public_ip(gateway: Json) -> str:
    return next((str(entry["PublicIp"]) for entry in gateway.get("NatGatewayAddresses", []) if "PublicIp" in entry), "")


def live_endpoints(aws: Aws, cluster: str) -> dict[str, Json]:
    endpoints = describe(aws, "vpc_endpoint", owned_by(cluster))
    return {tags_of(endpoint).get("Name") or endpoint["VpcEndpointId"]: endpoint for endpoint in endpoints}


def all_ranges(resource: Json) -> list[str]:
    ranges = (resource.get("CidrBlock"), *associated_ranges(resource, 4), *associated_ranges(resource, 6))
    return [cidr for cidr in dict.fromkeys(ranges) if cidr]
