"""The addresses by which the operator gets into a cluster that exists."""

from .....module_utils.aws.load_balancers.classic import describe_classic
from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.session import Aws, Json
from .....module_utils.common import tags
from ....core import references
from ....core.references import Values
from ....model.plan import Plan
from ..live.ec2 import describe, ipv6_address_of, owned_by, tags_of


def describe_balancer(aws: Aws, kind: str, name: str) -> Json | None:
    return describe_classic(aws, name) if kind == "classic" else describe_network(aws, name)


def balancer_name(aws: Aws, plan: Plan, role: str) -> str:
    """Return an empty string when there is no such balancer yet."""
    balancer = next(balancer for balancer in plan.balancers if balancer.role == role)
    # During a change of class, only the former one may exist.
    other = "network" if balancer.kind == "classic" else "classic"
    live = describe_balancer(aws, balancer.kind, balancer.name) or describe_balancer(aws, other, balancer.name) or {}
    return str(live.get("DNSName", "")).lower()


def control_plane_addresses(aws: Aws, cluster: str) -> Values:
    values = Values()
    for interface in describe(aws, "network_interface", owned_by(cluster)):
        group = tags_of(interface).get(tags.GROUP, "")
        values[references.private_address(group)] = interface["PrivateIpAddress"]
        values[references.ipv6_address(group)] = ipv6_address_of(interface)
        values[references.public_address(group)] = interface.get("Association", {}).get("PublicIp", "")
    return values
