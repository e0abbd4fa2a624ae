"""The rules as Neutron and Octavia need them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ....core import ports, references
from ....manifest.spec import Cluster, Role, Subnet
from ....model.firewall import ANYWHERE, ANYWHERE_IPV6, FirewallRule, balancer_group, build_rules
from ....model.flows import API_BALANCER, POD_TO_API, Flow, PortRange
from ....model.names import security_group_name
from ..manifest.spec import openstack_spec

BALANCER = balancer_group(API_BALANCER)
# What the descriptions of the cluster's own rules start with.
RULE_MARK = "slipway: "


@dataclass(frozen=True)
class SecurityRule:
    """In the one spelling that Neutron reads back, since it refuses a second rule that means the same."""

    direction: str
    ethertype: str
    protocol: str | None
    ports: PortRange | None
    # At most one of the two: a range that is not everything, or the name of one of the cluster's groups.
    remote_range: str | None
    remote_group: str | None
    purpose: str = field(default="", compare=False)

    def __str__(self) -> str:
        numbers = "-".join(map(str, dict.fromkeys(self.ports or ())))
        peer = self.remote_group or self.remote_range or f"any {self.ethertype}"
        way = "from" if self.direction == "ingress" else "to"
        return " ".join(filter(None, (self.protocol or "all", numbers, way, peer)))


@dataclass(frozen=True)
class SecurityGroup:
    name: str
    role: Role
    rules: tuple[SecurityRule, ...]


def range_of(subnet: Subnet) -> str:
    return subnet.cidr or references.reference("subnet_range", subnet.name)


def vip_subnet(cluster: Cluster) -> Subnet | None:
    subnets = cluster.network.subnets
    return next((subnet for subnet in subnets if not subnet.public), next(iter(subnets), None))


def build_openstack_rules(cluster: Cluster, flows: Iterable[Flow]) -> list[FirewallRule]:
    """The balancer's own rules stand for its listeners' allowed ranges."""
    direct = openstack_spec(cluster).octavia.keeps_client_address
    seen = [one for flow in flows for one in _as_seen(cluster, flow, direct)]
    rules = [rule for rule in build_rules(seen) if rule.purpose != "path-mtu"]
    return [rule for rule in rules if rule.group != BALANCER or rule.direction == "ingress"]


def _as_seen(cluster: Cluster, flow: Flow, keeps_client_address: bool) -> Iterator[Flow]:
    if flow.listener and keeps_client_address:
        # OVN's health checks come from the subnet that the members are registered under.
        checker = [range_of(subnet) for subnet in filter(None, [vip_subnet(cluster)])]
        target = flow.listener.target_port
        flow = replace(flow, listener=None, ports=((target, target),), peers=(*flow.peers, *checker))
    yield flow
    # With OVN, a rule for a group does not cover the further addresses that its ports may use.
    of_pods = flow.name == POD_TO_API or (flow.name.startswith("pods-") and flow.source == Role.NODE)
    if of_pods and cluster.network.has_pod_routes:
        yield replace(flow, peers=(cluster.network.pod_cidr,))


def build_security_groups(cluster: Cluster, rules: list[FirewallRule]) -> list[SecurityGroup]:
    by_role: dict[Role, dict[SecurityRule, None]] = {}
    for rule in rules:
        if rule.group != BALANCER:
            by_role.setdefault(Role(rule.group), {}).setdefault(_translated(cluster, rule))
    return [SecurityGroup(security_group_name(cluster, role), role, tuple(own)) for role, own in by_role.items()]


def _translated(cluster: Cluster, rule: FirewallRule) -> SecurityRule:
    peer = rule.peer
    subnet = vip_subnet(cluster)
    if peer == BALANCER and subnet:
        peer = range_of(subnet)
    is_role = peer in tuple(Role)
    return SecurityRule(
        direction=rule.direction,
        ethertype="IPv6" if ":" in peer else "IPv4",
        protocol=None if rule.protocol == "all" else rule.protocol,
        ports=None if rule.ports == (1, ports.HIGHEST) else rule.ports,
        remote_range=None if is_role or peer in (ANYWHERE, ANYWHERE_IPV6) else peer,
        remote_group=security_group_name(cluster, peer) if is_role else None,
        purpose=rule.purpose,
    )


def allowed_ranges(cluster: Cluster, rules: list[FirewallRule], port: int) -> tuple[str, ...]:
    """Who may call the balancer's listener. Its address is IPv4, and Octavia refuses a range of the other family."""
    peers = [rule.peer for rule in rules if rule.group == BALANCER and rule.ports == (port, port)]
    ranges = {peer for peer in peers if "/" in peer and ":" not in peer}
    ranges |= {range_of(subnet) for group in cluster.groups if group.role in peers for subnet in group.subnets}
    return tuple(sorted(ranges))
