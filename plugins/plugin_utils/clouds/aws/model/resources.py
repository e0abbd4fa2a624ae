"""The part of the Plan that is AWS's alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from ....core import references
from ....manifest.spec import Cluster, Role
from ....model.addons.declaration import AddOn
from ....model.balancers import LoadBalancer, target_group_name
from ....model.firewall import FirewallRule
from ....model.plan import Plan
from . import iam, machines, network
from .security_groups import SecurityGroup, build_security_groups


@dataclass(frozen=True)
class AwsResources:
    subnets: list[network.SubnetResource]
    nat_gateways: list[network.NatGateway]
    route_tables: list[network.RouteTable]
    # The tables into which the controller writes kubenet's routes.
    pod_route_tables: list[references.Pending]
    # By the name of the firewall's group.
    security_groups: dict[str, list[SecurityGroup]]
    roles: list[iam.IamRole]
    interfaces: list[machines.MemberInterface]
    volumes: list[machines.EtcdVolume]
    groups: list[machines.MachineGroup]
    # The ARNs of the target groups in which the controller registers API-server-only instances, by address.
    api_target_groups: list[references.Pending]
    # AWS gives public addresses only to what is in a VPC with an internet gateway, whoever routes to it.
    has_public_addresses: bool

    def routes_to(self, gateway: references.Pending) -> bool:
        return any(gateway in table.routes.values() for table in self.route_tables)

    @property
    def needs_internet_gateway(self) -> bool:
        return self.has_public_addresses or self.routes_to(references.INTERNET_GATEWAY)


def build_resources(
    cluster: Cluster, balancers: list[LoadBalancer], rules: list[FirewallRule], addons: list[AddOn]
) -> AwsResources:
    gateways = network.build_nat_gateways(cluster)
    with_nodes = {subnet.name for group in cluster.groups if group.role != Role.BASTION for subnet in group.subnets}
    # Of other people's tables, only those that nodes use are touched.
    routed = [subnet for subnet in cluster.network.subnets if not subnet.routed_by_others or subnet.name in with_nodes]
    pod_tables = [references.route_table_of(subnet.name) for subnet in routed] if cluster.network.has_pod_routes else []
    used = (
        target_group_name(cluster, listener)
        for balancer in balancers
        for listener in balancer.listeners
        if balancer.takes_api_servers(listener)
    )
    target_groups = list(dict.fromkeys(used))
    public = [*(b.spec.public for b in balancers), *(member.public_address for member in cluster.control_plane)]
    return AwsResources(
        subnets=network.build_subnets(cluster),
        nat_gateways=gateways,
        route_tables=network.build_route_tables(cluster, gateways),
        pod_route_tables=pod_tables,
        security_groups=build_security_groups(cluster, balancers, rules),
        roles=iam.build_roles(cluster, pod_tables, target_groups, addons),
        interfaces=machines.build_interfaces(cluster),
        volumes=machines.build_volumes(cluster),
        groups=[machines.build_machine_group(cluster, group) for group in cluster.groups],
        api_target_groups=[references.target_group(name) for name in target_groups],
        has_public_addresses=any(public) or bool(gateways),
    )


def aws_resources(plan: Plan) -> AwsResources:
    return cast(AwsResources, plan.resources)
