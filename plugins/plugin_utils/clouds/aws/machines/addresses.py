"""The addresses by which the operator gets into a cluster that exists."""

from collections.abc import Iterable

from .....module_utils.aws.load_balancers.classic import describe_classic
from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.session import Aws, Json
from .....module_utils.common import tags
from ....core import references
from ....core.references import Values
from ..live.ec2 import describe, ipv6_address_of, is_lasting, owned_by, tags_of


def describe_balancer(aws: Aws, kind: str, name: str) -> Json | None:
    return describe_classic(aws, name) if kind == "classic" else describe_network(aws, name)


def control_plane_addresses(aws: Aws, cluster: str) -> Values:
    return addresses_of(describe(aws, "network_interface", owned_by(cluster)))


def addresses_of(interfaces: Iterable[Json]) -> Values:
    values = Values()
    for interface in filter(is_lasting, interfaces):
        group = tags_of(interface).get(tags.GROUP, "")
        values[references.private_address(group)] = interface.get("PrivateIpAddress", "")
        values[references.ipv6_address(group)] = ipv6_address_of(interface)
        values[references.public_address(group)] = interface.get("Association", {}).get("PublicIp", "")
    return values
