"""Flows through a Network balancer that has no security group, so that its targets' own groups must filter them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ....manifest.spec import Cluster, Role, Subnet
from ....model.firewall import PATH_MTU
from ....model.flows import API_BALANCER, BASTION_BALANCER, Flow


def as_filtered(cluster: Cluster, flow: Flow) -> Iterator[Flow]:
    """Return the flow as security groups see it."""
    balancers = {API_BALANCER: cluster.api.balancer, BASTION_BALANCER: cluster.ssh.bastion_balancer}
    balancer = flow.listener and balancers.get(flow.listener.balancer)
    if flow.listener is None or not balancer or not balancer.unfiltered:
        yield flow
        return
    # Behind such a balancer, a rule that names the caller's security group matches nothing.
    callers = [peer for peer in flow.peers if not isinstance(peer, Role)]
    inside = [s for role in flow.peers if isinstance(role, Role) for g in cluster.groups_of(role) for s in g.subnets]
    port = flow.listener.target_port
    direct = replace(flow, listener=None, ports=((port, port),), peers=(*callers, *_ranges(cluster, inside)))
    yield direct
    yield replace(direct, name="health-checks", peers=_ranges(cluster, (one.subnet for one in balancer.subnets)))
    ipv4 = tuple(peer for peer in callers if "/" in peer and ":" not in peer)
    yield replace(direct, name="path-mtu", protocol="icmp", ports=(PATH_MTU["icmp"],), peers=ipv4)


def _ranges(cluster: Cluster, subnets: Iterable[Subnet]) -> tuple[str, ...]:
    """The manifest need not state a shared subnet's range."""
    return tuple(sorted({subnet.cidr or cluster.network.cidr for subnet in subnets} - {""}))
