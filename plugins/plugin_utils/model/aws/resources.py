"""The part of the Plan that is AWS's alone."""

from __future__ import annotations

from dataclasses import dataclass

from ...manifest.spec import Cluster, Role
from .. import references
from . import iam, machines, network


@dataclass(frozen=True)
class AwsResources:
    subnets: list[network.SubnetResource]
    nat_gateways: list[network.NatGateway]
    route_tables: list[network.RouteTable]
    # The tables into which the controller writes kubenet's routes.
    pod_route_tables: list[references.Pending]
    roles: list[iam.IamRole]
    interfaces: list[machines.MemberInterface]
    volumes: list[machines.EtcdVolume]
    groups: list[machines.MachineGroup]
    # The ARNs of the target groups in which the controller registers API-server-only instances, by address.
    api_target_groups: list[references.Pending]

    @property
    def needs_internet_gateway(self) -> bool:
        return any(references.INTERNET_GATEWAY in table.routes.values() for table in self.route_tables)


def build_resources(cluster: Cluster) -> AwsResources:
    gateways = network.build_nat_gateways(cluster)
    with_nodes = {subnet.name for group in cluster.groups if group.role != Role.BASTION for subnet in group.subnets}
    # Of other people's tables, only those that nodes use are touched.
    routed = [subnet for subnet in cluster.network.subnets if not subnet.id or subnet.name in with_nodes]
    pod_tables = [references.route_table_of(subnet.name) for subnet in routed] if cluster.network.kubenet else []
    return AwsResources(
        subnets=network.build_subnets(cluster),
        nat_gateways=gateways,
        route_tables=network.build_route_tables(cluster, gateways),
        pod_route_tables=pod_tables,
        roles=iam.build_roles(cluster, pod_tables),
        interfaces=machines.build_interfaces(cluster),
        volumes=machines.build_volumes(cluster),
        groups=[machines.build_machine_group(cluster, group) for group in cluster.groups],
        api_target_groups=[],
    )
