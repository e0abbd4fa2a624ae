"""IPv4 ranges for the subnets that state none."""

from dataclasses import replace
from ipaddress import IPv4Network

from .addresses import inside
from .section import Section
from .spec import Subnet, SubnetType

MOST_BLOCKS = 8
SUBNET_PREFIXES = range(16, 29)


def with_ranges(spec: Section, subnets: list[Subnet], vpc_cidr: str) -> list[Subnet]:
    """Give subnets with no range the ones that kOps would."""
    if not any(map(_lacks_range, subnets)):
        return subnets
    vpc = IPv4Network(vpc_cidr or "0.0.0.0/32")
    counted = [subnet for subnet in subnets if not subnet.cidr or inside(subnet.cidr, str(vpc))]
    counted.sort(key=lambda subnet: subnet.zone)
    small = [subnet for subnet in counted if subnet.type == SubnetType.UTILITY]
    large = [subnet for subnet in counted if subnet.type != SubnetType.UTILITY]
    bits = (min(len(large) + bool(small), MOST_BLOCKS) - 1).bit_length()
    taken = [IPv4Network(subnet.cidr) for subnet in subnets if subnet.cidr]
    blocks = [block for block in _split(vpc, bits) if not any(block.overlaps(other) for other in taken)]
    ranges: dict[str, str] = {}
    # The Utility subnets share the first block, and each other subnet gets a block of its own.
    small_blocks = _split(blocks[0], 3) if blocks else []
    large_blocks = blocks[1:] if small else blocks
    for takers, free in ((small, small_blocks), (large, large_blocks)):
        lacking = [subnet.name for subnet in takers if _lacks_range(subnet)]
        ranges.update(zip(lacking, map(str, free), strict=False))
    for subnet in subnets:
        if _lacks_range(subnet) and subnet.name not in ranges:
            spec.error("subnets", "cidr", f"networkCIDR has no free block for subnet {subnet.name}. Give it a cidr.")
    return [replace(subnet, cidr=subnet.cidr or ranges.get(subnet.name, "")) for subnet in subnets]


def _split(network: IPv4Network, bits: int) -> list[IPv4Network]:
    return list(network.subnets(bits)) if network.prefixlen + bits in SUBNET_PREFIXES else []


def _lacks_range(subnet: Subnet) -> bool:
    return not (subnet.cidr or subnet.id or subnet.ipv6_only)
