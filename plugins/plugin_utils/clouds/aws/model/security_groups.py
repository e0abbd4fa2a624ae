"""The security groups that stand for each of the firewall's groups."""

from __future__ import annotations

from typing import NamedTuple

from ....manifest.spec import Cluster, Role
from ....model.balancers import LoadBalancer
from ....model.firewall import FirewallRule, balancer_group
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
