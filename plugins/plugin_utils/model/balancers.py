"""Load balancers, from the flows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..manifest.spec import Balancer, Cluster, Role
from .flows import API_BALANCER, BASTION_BALANCER, Flow, Listener
from .names import short_name


@dataclass(frozen=True)
class LoadBalancer:
    role: str
    kind: str
    name: str
    spec: Balancer
    listeners: tuple[Listener, ...]
    serves: Role
    cross_zone: bool


def build_balancers(cluster: Cluster, flows: Iterable[Flow], api_class: str) -> list[LoadBalancer]:
    served = {flow.listener: flow.destination for flow in flows if flow.listener}
    balancers = []
    for role, kind, spec in (
        (API_BALANCER, api_class, cluster.api.balancer),
        (BASTION_BALANCER, "network", cluster.ssh.bastion_balancer),
    ):
        listeners = tuple(sorted(listener for listener in served if listener.balancer == role))
        if spec is None:
            continue
        serves = served[listeners[0]]
        # Without cross-zone balancing, an address in a zone that has no member would lead nowhere.
        staffed = {subnet.zone for group in cluster.members if group.role == serves for subnet in group.subnets}
        in_every_zone = all(entry.subnet.zone in staffed for entry in spec.subnets)
        name = short_name(role, cluster.name)
        balancers.append(LoadBalancer(role, kind, name, spec, listeners, serves, spec.cross_zone or not in_every_zone))
    return balancers
