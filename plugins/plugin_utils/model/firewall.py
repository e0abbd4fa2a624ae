"""Firewall rules, from the flows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product

from ..manifest.spec import Role
from .flows import API_BALANCER, FORMER_API_BALANCER, Flow, PortRange

ANYWHERE = "0.0.0.0/0"
ANYWHERE_IPV6 = "::/0"
# ICMP's "fragmentation needed" and ICMPv6's "packet too big", as type and code.
PATH_MTU = {"icmp": (3, 4), "icmpv6": (2, 0)}


@dataclass(frozen=True)
class FirewallRule:
    group: str
    direction: str
    protocol: str
    ports: PortRange | None
    peer: str
    # The first flow that needs it.
    purpose: str = field(compare=False)


def balancer_group(balancer: str) -> str:
    """Return a balancer's security group. An API balancer shares its group with the one that it replaces."""
    return f"{API_BALANCER if balancer == FORMER_API_BALANCER else balancer}_load_balancer"


def build_rules(flows: Iterable[Flow]) -> list[FirewallRule]:
    ingress = list(dict.fromkeys(rule for flow in flows for rule in _ingress(flow)))
    groups = dict.fromkeys([Role.CONTROL_PLANE, Role.NODE, *(rule.group for rule in ingress)])
    groups.update(dict.fromkeys(rule.peer for rule in ingress if rule.peer.endswith("_load_balancer")))
    egress = product(groups, (ANYWHERE, ANYWHERE_IPV6))
    return ingress + [FirewallRule(group, "egress", "all", None, peer, "outbound") for group, peer in egress]


def _ingress(flow: Flow) -> Iterator[FirewallRule]:
    first_hop = balancer_group(flow.listener.balancer) if flow.listener else flow.destination
    for peer in flow.peers:
        for ports in flow.ports or (None,):
            yield FirewallRule(first_hop, "ingress", flow.protocol, ports, peer, flow.name)
        # A prefix list counts against the group's quota with all its entries, so it gets no second rule.
        if flow.listener and "/" in peer:
            protocol = "icmpv6" if ":" in peer else "icmp"
            yield FirewallRule(first_hop, "ingress", protocol, PATH_MTU[protocol], peer, "path-mtu")
    if flow.listener:
        target = flow.listener.target_port
        yield FirewallRule(flow.destination, "ingress", flow.protocol, (target, target), first_hop, flow.name)
