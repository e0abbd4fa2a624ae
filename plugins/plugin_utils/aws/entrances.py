"""The addresses by which the operator gets into a cluster that exists."""

from __future__ import annotations

from ...module_utils import tags
from ...module_utils.aws.load_balancers.network import describe_network
from ...module_utils.aws.session import Aws, AwsError, Json
from ...module_utils.errors import SlipwayError
from ..model import references
from ..model.flows import dialled
from ..model.plan import Plan
from ..model.ports import url
from ..model.references import Values
from .members import ipv6_address_of
from .run import describe, tags_of


def describe_classic(aws: Aws, name: str) -> Json | None:
    try:
        found = aws.call("elb", "describe_load_balancers", LoadBalancerNames=[name])["LoadBalancerDescriptions"]
    except AwsError as error:
        if error.code == "LoadBalancerNotFound":
            return None
        raise
    return dict(found[0]) if found else None


def balancer_name(aws: Aws, plan: Plan, role: str) -> str:
    """Return an empty string when there is no such balancer yet."""
    name = next(balancer.name for balancer in plan.balancers if balancer.role == role)
    return str((describe_network(aws, name) or describe_classic(aws, name) or {}).get("DNSName", "")).lower()


def urls_of(aws: Aws, plan: Plan, flow_name: str) -> list[str]:
    flow, values = plan.flows[flow_name], Values()
    hosts = dialled(plan.cluster, flow)
    if flow.listener and references.references_in(hosts):
        values[hosts[0]] = balancer_name(aws, plan, flow.listener.balancer)
    elif references.references_in(hosts):
        for interface in describe(aws, "network_interface", {f"tag:{tags.ownership(plan.cluster.name)}": "owned"}):
            group = tags_of(interface).get(tags.GROUP, "")
            values[references.private_address(group)] = interface["PrivateIpAddress"]
            values[references.ipv6_address(group)] = ipv6_address_of(interface)
            values[references.public_address(group)] = interface.get("Association", {}).get("PublicIp", "")
    found = [values.get(host, "") if isinstance(host, references.Pending) else host for host in hosts]
    if not any(found):
        raise SlipwayError(f"The cluster {plan.cluster.name} has no address in {aws.region}. Run site.yml first.")
    return [url(host, flow.port) for host in found if host]
