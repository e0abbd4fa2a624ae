"""Neutron's routers and Octavia's balancers, in the world's terms. Planned and live ones are made alike."""

from __future__ import annotations

from collections.abc import Iterable

from ....prover.addresses import Span, span
from ....prover.world import BALANCER, NAT, ROUTER, Interface, Route, RouteTable, Subnet

EVERYWHERE = span("0.0.0.0/0")


def router_table(router: str, attached: Iterable[Span], extra: Iterable[Route], *, has_gateway: bool) -> RouteTable:
    routes = (*(Route(one, "local") for one in attached), *extra)
    if has_gateway:
        return RouteTable(router, (*routes, Route(EVERYWHERE, router, kind=ROUTER)))
    fix = "Give it one (cloudConfig.openstack.router.externalNetwork, or `openstack router set --external-gateway`)."
    return RouteTable(router, routes, ("The router has no external gateway.", fix))


def gateway(router: str, address: Span | None) -> Interface:
    """`address` is None with source NAT off."""
    return Interface(router, NAT, "", (), None, address)


def balancer_in(subnet: Subnet, balancer: str) -> Interface:
    """An amphora calls a member, and OVN checks one, from some address of the subnet that it is registered under."""
    label = f"the balancer in {subnet.ranges[0].label}"
    return Interface(balancer, BALANCER, subnet.id, (subnet.ranges[0].named(label),), None)
