"""The VPC, its subnets, and the ranges of pods and Services."""

from __future__ import annotations

from dataclasses import replace
from ipaddress import IPv4Network
from itertools import combinations

from .addresses import cidr, inside, ipv4_range, overlap
from .section import Section
from .spec import EXTERNAL_EGRESS, Network, Subnet, SubnetType

DNS_NAME = r"(?=.{1,253}$)[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*"
MOST_BLOCKS = 8
SUBNET_PREFIXES = range(16, 29)


def read_network(spec: Section) -> Network:
    vpc_id = spec.text("networkID")
    vpc_cidr = cidr(spec, "networkCIDR", "" if vpc_id else "172.20.0.0/16")
    additional = tuple(ipv4_range(spec, "additionalNetworkCIDRs", c) for c in spec.texts("additionalNetworkCIDRs"))
    sections = spec.children("subnets")
    if not sections:
        spec.error("subnets", "missing", "The cluster has no subnet. Add one, with a name, a zone and a type.")
    subnets = _with_ranges(spec, [_subnet(section) for section in sections], vpc_cidr)
    non_masquerade = cidr(spec, "nonMasqueradeCIDR", "100.64.0.0/10")
    network = Network(
        id=vpc_id,
        cidr=vpc_cidr,
        additional_cidrs=tuple(filter(None, additional)),
        subnets=tuple(subnets),
        tag_subnets=not spec.get("DisableSubnetTags"),
        kubenet="networking.cni" not in spec,
        pod_cidr=cidr(spec, "podCIDR", str(list(IPv4Network(non_masquerade).subnets())[-1])),
        service_cidr=cidr(spec, "serviceClusterIPRange", "100.64.0.0/13"),
        non_masquerade_cidr=non_masquerade,
        dns_domain=spec.matching("clusterDNSDomain", DNS_NAME, "a DNS name") or "cluster.local",
    )
    if "networking.cni" in spec and "networking.kubenet" in spec:
        spec.error("networking", "conflict", "Both kubenet and cni are chosen. Keep one.")
    _check_subnets(sections, network)
    _check_cluster_ranges(spec, network)
    return network


def _subnet(section: Section) -> Subnet:
    routes = {}
    for route in section.children("additionalRoutes"):
        route.required("cidr", "Name the destination.")
        route.required("target", "Name the gateway or instance.")
        target = route.matching("target", r"(pcx|i|nat|tgw|igw|eigw)-\w+", "a pcx-, i-, nat-, tgw- or igw- id")
        if target and (destination := cidr(route, "cidr")):
            routes[destination] = target
    egress = section.matching("egress", r"(?i:external)|(nat|i|tgw|eipalloc)-\w+", "External, or a gateway's id")
    return Subnet(
        name=section.required("name", "Name the subnet, for instance after its zone."),
        zone=section.text("zone"),
        type=section.choice("type", {kind.value: kind for kind in SubnetType}, SubnetType.PUBLIC),
        cidr=cidr(section, "cidr"),
        id=section.text("id"),
        egress=EXTERNAL_EGRESS if egress.lower() == EXTERNAL_EGRESS.lower() else egress,
        nat_public_ip=section.text("publicIP"),
        routes=routes,
    )


def _with_ranges(spec: Section, subnets: list[Subnet], vpc_cidr: str) -> list[Subnet]:
    """Give subnets with no range the ones that kOps would."""
    if all(subnet.cidr or subnet.id for subnet in subnets):
        return subnets
    vpc = IPv4Network(vpc_cidr or "0.0.0.0/32")
    counted = sorted((s for s in subnets if not s.cidr or inside(s.cidr, str(vpc))), key=lambda subnet: subnet.zone)
    small = [subnet for subnet in counted if subnet.type == SubnetType.UTILITY]
    large = [subnet for subnet in counted if subnet.type != SubnetType.UTILITY]
    bits = (min(len(large) + bool(small), MOST_BLOCKS) - 1).bit_length()
    taken = [IPv4Network(subnet.cidr) for subnet in subnets if subnet.cidr]
    blocks = [block for block in _split(vpc, bits) if not any(block.overlaps(other) for other in taken)]
    ranges: dict[str, str] = {}
    for members, free in ((small, _split(blocks[0], 3) if blocks else []), (large, blocks[bool(small) :])):
        lacking = [subnet.name for subnet in members if not subnet.cidr and not subnet.id]
        ranges.update(zip(lacking, map(str, free), strict=False))
    for subnet in subnets:
        if not (subnet.cidr or subnet.id or subnet.name in ranges):
            spec.error("subnets", "cidr", f"networkCIDR has no free block for subnet {subnet.name}. Give it a cidr.")
    return [replace(subnet, cidr=subnet.cidr or ranges.get(subnet.name, "")) for subnet in subnets]


def _split(network: IPv4Network, bits: int) -> list[IPv4Network]:
    return list(network.subnets(bits)) if network.prefixlen + bits in SUBNET_PREFIXES else []


def _check_subnets(sections: list[Section], network: Network) -> None:
    ranges = (network.cidr, *network.additional_cidrs)
    for index, (section, subnet) in enumerate(zip(sections, network.subnets, strict=True)):
        earlier = network.subnets[:index]
        if any(other.name == subnet.name for other in earlier):
            section.error("name", "duplicate", f"Another subnet is named {subnet.name}. Rename one.")
        if subnet.id and not network.id:
            section.error("id", "conflict", "An existing subnet is in an existing VPC. Set spec.networkID too.")
        if subnet.id and subnet.routes:
            section.error("additionalRoutes", "conflict", "A shared subnet's routes are its owner's. Add them there.")
        if subnet.id or not subnet.cidr:
            continue
        if network.cidr and not any(inside(subnet.cidr, outer) for outer in ranges):
            section.error("cidr", "cidr", f"{subnet.cidr} is outside networkCIDR {network.cidr}. Choose a range in it.")
        if IPv4Network(subnet.cidr).prefixlen not in SUBNET_PREFIXES:
            section.error("cidr", "cidr", f"AWS takes subnets from /16 to /28, not {subnet.cidr}. Resize it.")
        for other in earlier:
            if other.cidr and overlap(subnet.cidr, other.cidr):
                section.error("cidr", "cidr", f"{subnet.cidr} overlaps subnet {other.name}. Choose a free range.")
        if not subnet.public:
            _check_egress(section, subnet, network)


def _check_egress(section: Section, subnet: Subnet, network: Network) -> None:
    beside = [other for other in network.subnets if other.zone == subnet.zone]
    own_private = [other for other in beside if not other.public and not other.id]
    if any((other.egress, other.nat_public_ip) != (subnet.egress, subnet.nat_public_ip) for other in own_private):
        message = f"The private subnets of {subnet.zone} share a route table. Give them the same egress and publicIP."
        section.error("egress", "conflict", message)
    if (not subnet.egress or subnet.egress.startswith("eipalloc-")) and not any(other.public for other in beside):
        message = f"{subnet.zone} has no Utility subnet for this subnet's NAT gateway. Add one, or set egress."
        section.error("egress", "no-route", message)


def _check_cluster_ranges(spec: Section, network: Network) -> None:
    named = [("podCIDR", network.pod_cidr), ("serviceClusterIPRange", network.service_cidr)]
    named += [("networkCIDR", vpc_range) for vpc_range in (network.cidr, *network.additional_cidrs) if vpc_range]
    for (key, first), (other_key, second) in combinations(named, 2):
        # With a network plugin of the user's own, pods may well have the VPC's addresses.
        if overlap(first, second) and (network.kubenet or key != "podCIDR"):
            spec.error(key, "cidr", f"{key} {first} overlaps {other_key} {second}. Move one of them.")
    if IPv4Network(network.service_cidr).num_addresses < 16:
        spec.error("serviceClusterIPRange", "cidr", f"{network.service_cidr} is too small. Use a /28 or larger.")
    if not network.id and IPv4Network(network.cidr).prefixlen not in SUBNET_PREFIXES:
        spec.error("networkCIDR", "cidr", f"AWS takes VPCs from /16 to /28, not {network.cidr}. Resize it.")
