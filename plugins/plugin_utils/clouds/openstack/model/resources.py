"""The part of the Plan that is OpenStack's alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from .....module_utils.common import tags
from ....core import references
from ....manifest.spec import Cluster, Group, Role, Subnet
from ....model.balancers import LoadBalancer
from ....model.firewall import FirewallRule
from ....model.names import etcd_volume_name, role_tags, security_group_name
from ....model.plan import Plan
from ..manifest.spec import Placement, openstack_spec
from . import names
from .firewall import SecurityGroup, allowed_ranges, build_security_groups, vip_subnet

NETWORK, ROUTER, PROJECT = (references.reference(kind, "id") for kind in ("network", "router", "project"))
EXTERNAL_NETWORK = references.reference("external_network", "id")
NETWORK_NAME = references.reference("network", "name")
# The subnets of the external network that routers and servers, and the balancer, get their addresses from.
EXTERNAL_SUBNET, FLOATING_SUBNET = (references.reference("external_subnet", use) for use in ("servers", "balancer"))
MONITOR = {"delay": 10, "timeout": 5, "max_retries": 3, "max_retries_down": 3}
RECORD_TTL = 60
# A listener with no allowed range is open to all, so one that is to admit nobody gets an address that nobody has.
NOBODY = "0.0.0.0/32"


@dataclass(frozen=True)
class MachineGroup:
    spec: Group
    # Its server group's.
    name: str
    placement: Placement


@dataclass(frozen=True)
class Slot:
    """A place in a group. Its port and floating IP, and a member's volumes, outlive each server that fills it."""

    name: str
    number: int
    group: MachineGroup
    subnet: Subnet
    zone: str
    security_group: str
    metadata: dict[str, str]

    @property
    def port(self) -> str:
        return f"port-{self.name}"

    @property
    def port_tags(self) -> list[str]:
        group = self.group.spec.name
        return [f"{names.GROUP_KEY}={group}", f"{names.SLOT_KEY}=port-{names.dashed(group)}-{self.number}"]

    @property
    def floating_ip(self) -> str:
        """Empty when it has none."""
        return f"fip-{self.name}" if self.group.spec.public_address else ""

    @property
    def has_server(self) -> bool:
        """A member that is scaled to zero keeps its place."""
        return self.number <= self.group.spec.min_size


@dataclass(frozen=True)
class EtcdVolume:
    name: str
    group: str
    zone: str
    size: int
    # Empty for the cloud's default.
    type: str
    metadata: dict[str, str]


@dataclass(frozen=True)
class OctaviaListener:
    name: str
    pool: str
    port: int
    target_port: int
    # Empty where the provider filters nothing.
    allowed: tuple[str, ...]


@dataclass(frozen=True)
class OctaviaBalancer:
    role: str
    name: str
    subnet: Subnet
    # Empty for an internal one.
    floating_ip: str
    method: str
    # In seconds; None where the provider has no such setting.
    idle_timeout: int | None
    listeners: tuple[OctaviaListener, ...]


@dataclass(frozen=True)
class OpenStackResources:
    # Empty when the subnets' owner routes them.
    router: str
    security_groups: list[SecurityGroup]
    groups: list[MachineGroup]
    slots: list[Slot]
    volumes: list[EtcdVolume]
    balancer: OctaviaBalancer | None

    @property
    def members(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.group.spec.role == Role.CONTROL_PLANE]


def build_resources(cluster: Cluster, balancers: list[LoadBalancer], rules: list[FirewallRule]) -> OpenStackResources:
    placements = openstack_spec(cluster).placements
    groups = [
        MachineGroup(group, f"{cluster.name}-{placements[group.name].server_group}", placements[group.name])
        for group in cluster.groups
    ]
    slots = [slot for group in groups for slot in _slots(cluster, group)]
    return OpenStackResources(
        router="" if any(subnet.id for subnet in cluster.network.subnets) else names.dashed(cluster.name),
        security_groups=build_security_groups(cluster, rules),
        groups=groups,
        slots=slots,
        volumes=_volumes(cluster, {slot.group.spec.name: slot.zone for slot in slots}),
        balancer=_balancer(cluster, balancers[-1], rules) if balancers else None,
    )


def _slots(cluster: Cluster, group: MachineGroup) -> list[Slot]:
    spec = group.spec
    zones = group.placement.zones
    metadata = _server_metadata(cluster, spec)
    count = (1 if spec.role == Role.CONTROL_PLANE else spec.min_size) if spec.subnets else 0
    slots = []
    for index in range(count):
        name = names.slot_name(cluster, spec, index + 1)
        subnet = spec.subnets[index % len(spec.subnets)]
        zone = zones[index % len(zones)] if zones else subnet.zone or subnet.name.removeprefix("utility-")
        own = {**metadata, names.SLOT_KEY: name}
        slots.append(Slot(name, index + 1, group, subnet, zone, security_group_name(cluster, spec.role), own))
    return slots


def _server_metadata(cluster: Cluster, group: Group) -> dict[str, str]:
    labels = {**cluster.cloud_labels, **group.cloud_labels, **role_tags(group.role), tags.GROUP: group.name}
    return {
        **{names.metadata_key(key): value for key, value in labels.items()},
        **({} if group.role == Role.BASTION else {tags.CLUSTER: cluster.name}),
        names.CLUSTER_KEY: cluster.name,
        names.GROUP_KEY: group.name,
        names.ROLE_KEY: names.ROLE_VALUES[group.role],
    }


def _volumes(cluster: Cluster, zones: dict[str, str]) -> list[EtcdVolume]:
    return [
        EtcdVolume(
            name=etcd_volume_name(cluster, etcd.name, member.name),
            group=member.group,
            zone=openstack_spec(cluster).volume_zone or zones[member.group],
            size=member.disk.size,
            type=member.disk.type,
            metadata={
                **cluster.cloud_labels,
                **role_tags(Role.CONTROL_PLANE),
                tags.CLUSTER: cluster.name,
                f"k8s.io/etcd/{etcd.name}": f"{member.name}/{','.join(one.name for one in etcd.members)}",
            },
        )
        for etcd in cluster.etcd
        for member in etcd.members
        if member.group in zones
    ]


def _balancer(cluster: Cluster, balancer: LoadBalancer, rules: list[FirewallRule]) -> OctaviaBalancer | None:
    subnet = vip_subnet(cluster)
    name = balancer.name
    if subnet is None:
        return None
    direct = openstack_spec(cluster).octavia.keeps_client_address
    listeners = tuple(
        OctaviaListener(
            name=name,
            pool=f"{name}-https",
            port=listener.port,
            target_port=listener.target_port,
            allowed=() if direct else allowed_ranges(cluster, rules, listener.port) or (NOBODY,),
        )
        for listener in balancer.listeners
    )
    return OctaviaBalancer(
        role=balancer.role,
        name=name,
        subnet=subnet,
        floating_ip=f"fip-{name}" if balancer.spec.public else "",
        method="SOURCE_IP_PORT" if direct else "ROUND_ROBIN",
        idle_timeout=None if direct else balancer.spec.idle_timeout,
        listeners=listeners,
    )


def openstack_resources(plan: Plan) -> OpenStackResources:
    return cast(OpenStackResources, plan.resources)
