"""Which security groups stand for each of the firewall's groups, and how they see each flow."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ....manifest.spec import Cluster, Role, Subnet
from ....model.balancers import LoadBalancer
from ....model.firewall import PATH_MTU, FirewallRule, balancer_group
from ....model.flows import API_BALANCER, BASTION_BALANCER, Flow
from ....model.names import security_group_name


class GroupLabel(NamedTuple):
    # The name of one of the cluster's own, or the id of an existing one.
    label: str
    shared: bool


def build_security_groups(
    cluster: Cluster, balancers: list[LoadBalancer], rules: list[FirewallRule]
) -> dict[str, list[GroupLabel]]:
    """A role has one for each securityGroupOverride of its instance groups, and its own unless all override it."""
    overrides = {balancer_group(balancer.role): [balancer.spec.security_group_id] for balancer in balancers}
    overrides.update({role: [group.security_group_id for group in cluster.groups_of(role)] for role in Role})
    return {
        name: [
            GroupLabel(existing or security_group_name(cluster, name), shared=bool(existing))
            for existing in dict.fromkeys(overrides[name] or [""])
        ]
        for name in dict.fromkeys(rule.group for rule in rules)
    }


def as_filtered(cluster: Cluster, flow: Flow) -> Iterator[Flow]:
    """Return the flow as security groups see it. If its balancer has none, the targets' groups must filter it."""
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
    yield replace(direct, name="health-checks", peers=_ranges(cluster, (entry.subnet for entry in balancer.subnets)))
    ipv4 = tuple(peer for peer in callers if "/" in peer and ":" not in peer)
    yield replace(direct, name="path-mtu", protocol="icmp", ports=(PATH_MTU["icmp"],), peers=ipv4)


def _ranges(cluster: Cluster, subnets: Iterable[Subnet]) -> tuple[str, ...]:
    """Return the subnets' ranges. The VPC's stands in where the manifest omits a shared subnet's."""
    return tuple(sorted({subnet.cidr or cluster.network.cidr for subnet in subnets} - {""}))
