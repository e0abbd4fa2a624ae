"""A live VPC: its subnets, routes, filters, gateways and endpoints."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from .....module_utils.aws.ownership import OWNER_TAG
from .....module_utils.aws.security_groups.live import LiveRule, live_group
from .....module_utils.aws.security_groups.permissions import ALL, WITH_PORTS, Permission, protocol_name
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.aws.tags import tag_dict
from ....prover.addresses import Span, parsed, span
from ....prover.world import (
    ALL_PORTS,
    ENDPOINT,
    NAT,
    Endpoint,
    Filter,
    FilterRule,
    Interface,
    Resolver,
    Route,
    RouteTable,
    Subnet,
    UnseenError,
)
from .ec2 import associated_ranges, table_of
from .reader import Reader

AMAZON_DNS = ("AmazonProvidedDNS", "169.254.169.253", "fd00:ec2::253")
ROUTE_TARGETS = (
    *("GatewayId", "NatGatewayId", "EgressOnlyInternetGatewayId", "TransitGatewayId", "VpcPeeringConnectionId"),
    *("InstanceId", "NetworkInterfaceId", "LocalGatewayId", "CarrierGatewayId", "CoreNetworkArn"),
)
# The rules that end every ACL, and cannot be removed.
FIRST_DEFAULT_RULE = 32767


def interface_of(found: Json, name: str, role: str, owner: str = "", profile: str = "") -> Interface:
    addresses = [found.get("PrivateIpAddress"), *(one["Ipv6Address"] for one in found.get("Ipv6Addresses", [])[:1])]
    groups = tuple(sorted(group["GroupId"] for group in found.get("Groups", []))) or None
    public = parsed(found.get("Association", {}).get("PublicIp") or "")
    own = tuple(span(address) for address in addresses if address)
    return Interface(name, role, found["SubnetId"], own, groups, public, owner, profile)


class LiveNetwork:
    def __init__(self, read: Reader, vpc: str) -> None:
        self._read = read
        self.vpc = vpc

    def listed(self, operation: str, key: str) -> list[Json]:
        return self._read.ec2(operation, key, {"vpc-id": self.vpc}) if self.vpc else []

    def ranges(self, _: str) -> tuple[Span, ...]:
        return _ranges(_one(self.listed("describe_vpcs", "Vpcs"), self.vpc))

    def resolver(self, vpc: str) -> Resolver:
        def attribute(name: str) -> bool:
            answer = self._read.call("ec2", "describe_vpc_attribute", VpcId=vpc, Attribute=f"enable{name}")
            return bool(answer[f"Enable{name}"]["Value"])

        options = _one(self.listed("describe_vpcs", "Vpcs"), vpc).get("DhcpOptionsId", "default")
        selection: dict[str, str | list[str]] = {"dhcp-options-id": options}
        sets = self._read.ec2("describe_dhcp_options", "DhcpOptions", selection) if options != "default" else []
        settings = [one for found in sets for one in found["DhcpConfigurations"] if one["Key"] == "domain-name-servers"]
        servers = [value["Value"] for setting in settings for value in setting["Values"]]
        own = {one.low + 2 for one in self.ranges(vpc)}
        foreign = [s for s in servers if s not in AMAZON_DNS and (parsed(s) or Span("", 4)).low not in own]
        return Resolver(attribute("DnsSupport"), attribute("DnsHostnames"), options if foreign else "")

    def subnet(self, subnet: str) -> Subnet:
        found = _one([one for one in self.listed("describe_subnets", "Subnets") if one["SubnetId"] == subnet], subnet)
        return Subnet(subnet, found["AvailabilityZone"], _ranges(found), bool(found.get("EnableDns64")))

    def route_table(self, key: str) -> RouteTable:
        """By a subnet's id, or by its own."""
        tables = self.listed("describe_route_tables", "RouteTables")
        table = next((one for one in tables if one["RouteTableId"] == key), None) or table_of(key, tables)
        found = _one([table] if table else [], f"the route table of {key}")
        return RouteTable(found["RouteTableId"], tuple(map(_route, found["Routes"])))

    def acl(self, key: str) -> Filter:
        """By a subnet's id; or the default one, by the VPC's."""
        acls = self.listed("describe_network_acls", "NetworkAcls")
        own = [acl for acl in acls if any(one["SubnetId"] == key for one in acl.get("Associations", []))]
        found = _one(own or [acl for acl in acls if acl["IsDefault"]], f"the network ACL of {key}")
        entries = sorted(
            (e for e in found["Entries"] if e["RuleNumber"] < FIRST_DEFAULT_RULE), key=lambda e: e["RuleNumber"]
        )
        inbound, outbound = (tuple(_entry(e) for e in entries if e["Egress"] == egress) for egress in (False, True))
        return Filter(found["NetworkAclId"], inbound, outbound)

    @cached_property
    def _security_groups(self) -> dict[str, dict[str, dict[Permission, LiveRule]]]:
        return {
            group.id: group.rules
            for group in map(live_group, self.listed("describe_security_groups", "SecurityGroups"))
        }

    def security_group(self, group: str) -> Filter:
        if group not in self._security_groups:
            raise UnseenError(f"{group} is not among the groups of {self.vpc or 'the VPC'}.")
        rules = self._security_groups[group]
        return Filter(group, tuple(map(_rule, rules["ingress"])), tuple(map(_rule, rules["egress"])))

    def rules_of_others(self, groups: list[str], owner: str) -> dict[str, Filter]:
        """Return the groups without the rules that Slipway made, since a run keeps only those that it plans."""
        rules = self._read.ec2("describe_security_group_rules", "SecurityGroupRules", {"group-id": groups})
        kept = [rule for rule in rules if tag_dict(rule.get("Tags")).get(OWNER_TAG) != owner]

        def of(group: str, egress: bool) -> tuple[FilterRule, ...]:
            return tuple(_rule(Permission.found(r)) for r in kept if (r["GroupId"], r["IsEgress"]) == (group, egress))

        return {group: Filter(group, of(group, False), of(group, True)) for group in groups}

    def prefix_list(self, name: str) -> tuple[Span, ...]:
        try:
            entries = self._read.pages("ec2", "get_managed_prefix_list_entries", "Entries", PrefixListId=name)
        except AwsError as error:
            raise UnseenError(f"The entries of {name} cannot be read ({error.code}).") from None
        return tuple(span(entry["Cidr"]) for entry in entries)

    def nat_gateway(self, name: str) -> Interface | None:
        for found in self.listed("describe_nat_gateways", "NatGateways"):
            if found["NatGatewayId"] == name and found["State"] in ("available", "pending"):
                address: Json = next(iter(found.get("NatGatewayAddresses", [])), {})
                if "SubnetId" not in found:
                    raise UnseenError(f"{name} is a regional NAT gateway, whose routes are AWS's own.")
                private = parsed(address.get("PrivateIp", "")) or self.subnet(found["SubnetId"]).ranges[0]
                return Interface(name, NAT, found["SubnetId"], (private,), None, parsed(address.get("PublicIp", "")))
        return None

    def nat_gateway_at(self, public_address: str) -> Interface | None:
        with suppress(UnseenError):
            for found in self.listed("describe_nat_gateways", "NatGateways"):
                if any(one.get("PublicIp") == public_address for one in found.get("NatGatewayAddresses", [])):
                    return self.nat_gateway(found["NatGatewayId"])
        return None

    def managed_interfaces(self) -> list[Json]:
        """Those of balancers and endpoints alone: a large cluster has thousands of others."""
        selection: dict[str, str | list[str]] = {"vpc-id": self.vpc, "description": ["ELB *", "VPC Endpoint *"]}
        return self._read.ec2("describe_network_interfaces", "NetworkInterfaces", selection)

    def interface_at(self, address: str) -> Interface | None:
        selection: dict[str, str | list[str]] = {"vpc-id": self.vpc, "addresses.private-ip-address": address}
        found = self._read.ec2("describe_network_interfaces", "NetworkInterfaces", selection)
        used = [one for one in found if one.get("Status") != "available"]
        return interface_of(used[0], used[0]["NetworkInterfaceId"], "") if used else None

    def endpoints(self, service: str) -> tuple[Endpoint, ...]:
        endpoints = []
        for found in self.listed("describe_vpc_endpoints", "VpcEndpoints"):
            named = found["ServiceName"].endswith(f".{self._read.aws.region}.{service}")
            if named and found["State"].lower() in ("available", "pending"):
                name = found["VpcEndpointId"]
                own = found.get("NetworkInterfaceIds", [])
                places = [one for one in self.managed_interfaces() if one["NetworkInterfaceId"] in own] if own else []
                if places or found["VpcEndpointType"] == "Gateway":
                    interfaces = tuple(interface_of(one, name, ENDPOINT) for one in places)
                    # Such an endpoint's private DNS is for callers from outside the VPC.
                    for_others = found.get("DnsOptions", {}).get("PrivateDnsOnlyForInboundResolverEndpoint")
                    endpoints.append(
                        Endpoint(name, bool(found.get("PrivateDnsEnabled")) and not for_others, interfaces)
                    )
        return tuple(endpoints)


def _one(found: list[Json], what: str) -> Json:
    if not found:
        raise UnseenError(f"AWS does not list {what}.")
    return found[0]


def _ranges(resource: Json) -> tuple[Span, ...]:
    ranges = (resource.get("CidrBlock"), *associated_ranges(resource, 4), *associated_ranges(resource, 6))
    return tuple(span(one) for one in dict.fromkeys(ranges) if one)


def _route(route: Json) -> Route:
    to = route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock")
    target = next((route[key] for key in ROUTE_TARGETS if route.get(key)), "its target")
    return Route(
        span(to) if to else route.get("DestinationPrefixListId", ""), target, route.get("State") == "blackhole"
    )


def _protocol(name: str) -> str:
    return "all" if protocol_name(name) == ALL else protocol_name(name)


def _entry(entry: Json) -> FilterRule:
    protocol = _protocol(entry["Protocol"])
    ports = entry.get("PortRange")
    used = (ports["From"], ports["To"]) if ports and protocol in WITH_PORTS else ALL_PORTS
    peer = span(entry.get("CidrBlock") or entry["Ipv6CidrBlock"])
    return FilterRule(protocol, used, peer, entry["RuleAction"] == "allow", str(entry["RuleNumber"]))


def _rule(rule: Permission) -> FilterRule:
    ports = (rule.from_port or 0, rule.to_port or 0) if rule.protocol in WITH_PORTS else ALL_PORTS
    return FilterRule(_protocol(rule.protocol), ports, parsed(rule.peer) or rule.peer)
