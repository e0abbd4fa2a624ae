"""Live VPCs: their subnets, routes, filters, gateways and endpoints."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from .....module_utils.aws.batches import filters
from .....module_utils.aws.ownership import OWNER_TAG
from .....module_utils.aws.security_groups.live import PAGE_SIZE, LiveRule, live_group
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
from .ec2 import Selection, all_ranges, table_of
from .reader import Reader

AMAZON_DNS = ("AmazonProvidedDNS", "169.254.169.253", "fd00:ec2::253")
ROUTE_TARGETS = (
    *("GatewayId", "NatGatewayId", "EgressOnlyInternetGatewayId", "TransitGatewayId", "VpcPeeringConnectionId"),
    *("InstanceId", "NetworkInterfaceId", "LocalGatewayId", "CarrierGatewayId", "CoreNetworkArn"),
)
# The rules that end every ACL, and cannot be removed.
FIRST_DEFAULT_RULE = 32767


def interface_of(live: Json, name: str, role: str, owner: str = "", profile: str = "") -> Interface:
    addresses = [live.get("PrivateIpAddress"), *(entry["Ipv6Address"] for entry in live.get("Ipv6Addresses", [])[:1])]
    groups = tuple(sorted(group["GroupId"] for group in live.get("Groups", []))) or None
    public = parsed(live.get("Association", {}).get("PublicIp") or "")
    spans = tuple(span(address) for address in addresses if address)
    return Interface(name, role, live["SubnetId"], spans, groups, public, owner, profile)


class LiveNetwork:
    def __init__(self, read: Reader, vpc: str) -> None:
        self._read = read
        self.vpc = vpc

    def listed(self, kind: str) -> list[Json]:
        return self._read.ec2(kind, {"vpc-id": self.vpc}) if self.vpc else []

    def description(self) -> Json:
        return _first(self.listed("vpc"), self.vpc)

    def ranges(self, __: str) -> tuple[Span, ...]:
        return tuple(map(span, all_ranges(self.description())))

    def resolver(self, vpc: str) -> Resolver:
        def attribute(name: str) -> bool:
            answer = self._read.call("ec2", "describe_vpc_attribute", VpcId=vpc, Attribute=f"enable{name}")
            return bool(answer[f"Enable{name}"]["Value"])

        options = self.description().get("DhcpOptionsId", "default")
        sets = self._read.ec2("dhcp_options", {"dhcp-options-id": options}) if options != "default" else []
        settings = [
            entry
            for option_set in sets
            for entry in option_set["DhcpConfigurations"]
            if entry["Key"] == "domain-name-servers"
        ]
        servers = [value["Value"] for setting in settings for value in setting["Values"]]
        built_in = {entry.low + 2 for entry in self.ranges(vpc)}
        foreign = [s for s in servers if s not in AMAZON_DNS and (parsed(s) or Span("", 4)).low not in built_in]
        return Resolver(attribute("DnsSupport"), partial(attribute, "DnsHostnames"), options if foreign else "")

    def subnet_ids(self) -> tuple[str, ...]:
        return tuple(live["SubnetId"] for live in self.listed("subnet"))

    def subnet(self, subnet: str) -> Subnet:
        live = _first([item for item in self.listed("subnet") if item["SubnetId"] == subnet], subnet)
        ranges = tuple(map(span, all_ranges(live)))
        return Subnet(subnet, live["AvailabilityZone"], ranges, bool(live.get("EnableDns64")), self.vpc)

    def route_table(self, key: str) -> RouteTable:
        """Look up a route table by a subnet's id, or by its own."""
        tables = self.listed("route_table")
        table = next((item for item in tables if item["RouteTableId"] == key), None) or table_of(key, tables)
        live = _first([table] if table else [], f"the route table of {key}")
        routes = sorted(live["Routes"], key=_precedence_in_vpc)
        return RouteTable(live["RouteTableId"], tuple(map(_route, routes)))

    def acl(self, key: str) -> Filter:
        """Look up a subnet's ACL by the subnet's id, or the default ACL by the VPC's."""
        acls = self.listed("network_acl")
        explicit = [acl for acl in acls if any(link["SubnetId"] == key for link in acl.get("Associations", []))]
        live = _first(explicit or [acl for acl in acls if acl["IsDefault"]], f"the network ACL of {key}")
        entries = [entry for entry in live["Entries"] if entry["RuleNumber"] < FIRST_DEFAULT_RULE]
        entries.sort(key=lambda entry: entry["RuleNumber"])
        inbound, outbound = (tuple(_entry(e) for e in entries if e["Egress"] == egress) for egress in (False, True))
        return Filter(live["NetworkAclId"], inbound, outbound)

    @cached_property
    def _security_groups(self) -> dict[str, dict[str, dict[Permission, LiveRule]]]:
        groups = map(live_group, self.listed("security_group"))
        return {group.id: group.rules for group in groups}

    def has_group(self, group: str) -> bool:
        return group in self._security_groups

    def security_group(self, group: str) -> Filter:
        if not self.has_group(group):
            raise UnseenError(f"{group} is not among the groups of {self.vpc or 'the VPC'}.")
        rules = self._security_groups[group]
        return Filter(group, tuple(map(_rule, rules["ingress"])), tuple(map(_rule, rules["egress"])))

    def rules_of_others(self, groups: list[str], owner: str) -> dict[str, Filter]:
        """Return the groups without the rules that Slipway made, since a run keeps only those that it plans."""
        asked = {"Filters": filters({"group-id": groups}), "MaxResults": PAGE_SIZE}
        rules = self._read.pages("ec2", "describe_security_group_rules", "SecurityGroupRules", **asked)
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
        for live in self.listed("nat_gateway"):
            if live["NatGatewayId"] == name and live["State"] in ("available", "pending"):
                address: Json = next(iter(live.get("NatGatewayAddresses", [])), {})
                if "SubnetId" not in live:
                    raise UnseenError(f"{name} is a regional NAT gateway, whose routes are AWS's own.")
                private = parsed(address.get("PrivateIp", "")) or self.subnet(live["SubnetId"]).ranges[0]
                return Interface(name, NAT, live["SubnetId"], (private,), None, parsed(address.get("PublicIp", "")))
        return None

    def nat_gateway_at(self, public_address: str) -> Interface | None:
        with suppress(UnseenError):
            for live in self.listed("nat_gateway"):
                if any(entry.get("PublicIp") == public_address for entry in live.get("NatGatewayAddresses", [])):
                    return self.nat_gateway(live["NatGatewayId"])
        return None

    def managed_interfaces(self) -> list[Json]:
        """List only the interfaces of balancers and endpoints: a large cluster has thousands of others."""
        selection: Selection = {"vpc-id": self.vpc, "description": ["ELB *", "VPC Endpoint *"]}
        return self._read.ec2("network_interface", selection)

    def interface_at(self, address: str) -> Interface | None:
        by = "ipv6-addresses.ipv6-address" if ":" in address else "addresses.private-ip-address"
        selection: Selection = {"vpc-id": self.vpc, by: address}
        interfaces = self._read.ec2("network_interface", selection)
        used = [nic for nic in interfaces if nic.get("Status") != "available"]
        return interface_of(used[0], used[0]["NetworkInterfaceId"], "") if used else None

    def endpoints(self, service: str) -> tuple[Endpoint, ...]:
        """Look up endpoints by their service's short name, or one by its id."""
        endpoints = []
        for live in self.listed("vpc_endpoint"):
            # An endpoint for a resource or a service network has no service.
            named = live.get("ServiceName", "").endswith(f".{self._read.aws.region}.{service}")
            named = named or live["VpcEndpointId"] == service
            if named and live["State"].lower() in ("available", "pending"):
                name = live["VpcEndpointId"]
                ids = live.get("NetworkInterfaceIds", [])
                places = [nic for nic in self.managed_interfaces() if nic["NetworkInterfaceId"] in ids] if ids else []
                if places or live["VpcEndpointType"] == "Gateway":
                    interfaces = tuple(interface_of(nic, name, ENDPOINT) for nic in places)
                    # Such an endpoint's private DNS is for callers from outside the VPC.
                    for_others = live.get("DnsOptions", {}).get("PrivateDnsOnlyForInboundResolverEndpoint")
                    private_dns = bool(live.get("PrivateDnsEnabled")) and not for_others
                    endpoints.append(Endpoint(name, private_dns, interfaces))
        return tuple(endpoints)


class LiveNetworks:
    """The region's VPCs. The others are read only for what `home` lacks."""

    def __init__(self, read: Reader, home: str) -> None:
        self._read = read
        self.home = LiveNetwork(read, home)
        self._opened = {home: self.home}

    def of(self, vpc: str) -> LiveNetwork:
        return self._opened.setdefault(vpc, LiveNetwork(self._read, vpc))

    def of_subnet(self, key: str) -> LiveNetwork:
        """Return `home` for a key that is no subnet's id, or where subnets may not be listed."""
        with suppress(UnseenError):
            if key.startswith("subnet-"):
                return self._holding("subnet", "subnet-id", key, lambda network: key in network.subnet_ids())
        return self.home

    def security_group(self, group: str) -> Filter:
        if not group.startswith("sg-"):
            return self.home.security_group(group)
        return self._holding("security_group", "group-id", group, lambda n: n.has_group(group)).security_group(group)

    def endpoints(self, key: str) -> tuple[Endpoint, ...]:
        if not key.startswith("vpce-"):
            return self.home.endpoints(key)
        return self._holding("vpc_endpoint", "vpc-endpoint-id", key, lambda n: bool(n.endpoints(key))).endpoints(key)

    def nat_gateway(self, name: str) -> Interface | None:
        """A NAT gateway is in the VPC of the route that names it, which has been opened."""
        return next(filter(None, (network.nat_gateway(name) for network in list(self._opened.values()))), None)

    def _holding(self, kind: str, by: str, name: str, has: Callable[[LiveNetwork], bool]) -> LiveNetwork:
        if known := next(filter(has, list(self._opened.values())), None):
            return known
        listed = self._read.ec2(kind, {by: name})
        return self.of(listed[0]["VpcId"]) if listed else self.home


def precedence(is_propagated: bool, prefix_list: str | None) -> int:
    """Among routes to the same range, AWS takes a static one, then a prefix list's, then a propagated one."""
    return 1 if prefix_list else 2 if is_propagated else 0


def _precedence_in_vpc(route: Json) -> int:
    return precedence(route.get("Origin") == "EnableVgwRoutePropagation", route.get("DestinationPrefixListId"))


def _first(listed: list[Json], what: str) -> Json:
    if not listed:
        raise UnseenError(f"AWS does not list {what}.")
    return listed[0]


def _route(route: Json) -> Route:
    to = route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock")
    target = next((route[key] for key in ROUTE_TARGETS if route.get(key)), "its target")
    destination = span(to) if to else route.get("DestinationPrefixListId", "")
    return Route(destination, target, route.get("State") == "blackhole")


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
