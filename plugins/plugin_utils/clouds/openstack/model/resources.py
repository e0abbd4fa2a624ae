"""The part of the Plan that only OpenStack has. `requests.py` turns it into the APIs' request bodies."""

from dataclasses import dataclass
from typing import cast

from .....module_utils.common import tags
from ....core import references
from ....manifest.spec import Cluster, Group, Role, Subnet
from ....model.balancers import LoadBalancer
from ....model.firewall import FirewallRule
from ....model.flows import FlowListener
from ....model.names import etcd_volume_name, etcd_volume_tags, role_tags, security_group_name
from ....model.plan import Plan
from ..connection import Json
from ..manifest.spec import Placement, openstack_spec
from . import names
from .firewall import BALANCER, vip_subnet

NETWORK = references.reference("network", "id")
NETWORK_NAME = references.reference("network", "name")
ROUTER = references.reference("router", "id")
PROJECT = references.reference("project", "id")
EXTERNAL_NETWORK = references.reference("external_network", "id")
# The external network's subnets: the first gives the router and servers their addresses, the second the balancer.
EXTERNAL_SUBNET = references.reference("external_subnet", "servers")
FLOATING_SUBNET = references.reference("external_subnet", "balancer")


@dataclass(frozen=True)
class MachineGroup:
    spec: Group
    # The name of its server group.
    name: str
    placement: Placement


@dataclass(frozen=True)
class Slot:
    """A place in a group. Its port and floating IP, and any etcd volumes, outlive each server that fills it."""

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
        """The name of its floating IP, or an empty string."""
        return f"fip-{self.name}" if self.group.spec.public_address else ""

    @property
    def has_server(self) -> bool:
        """False for a control-plane group that is scaled to zero, which keeps its slot."""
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

    @property
    def request(self) -> Json:
        placed = {"size": self.size, "availability_zone": self.zone, "volume_type": self.type or None}
        return {"name": self.name, "metadata": self.metadata, **placed}


@dataclass(frozen=True)
class OctaviaBalancer:
    role: str
    name: str
    subnet: Subnet
    # Empty for an internal one.
    floating_ip: str
    idle_seconds: int
    listeners: tuple[FlowListener, ...]


@dataclass(frozen=True)
class OpenStackResources:
    # Empty when the subnets' owner routes them.
    router: str
    # The role of each, by its name.
    security_groups: dict[str, Role]
    groups: list[MachineGroup]
    slots: list[Slot]
    volumes: list[EtcdVolume]
    balancer: OctaviaBalancer | None


def build_resources(cluster: Cluster, balancers: list[LoadBalancer], rules: list[FirewallRule]) -> OpenStackResources:
    placements = openstack_spec(cluster).placements
    groups = [
        MachineGroup(group, f"{cluster.name}-{placements[group.name].server_group}", placements[group.name])
        for group in cluster.groups
    ]
    slots = [slot for group in groups for slot in _slots(cluster, group)]
    roles = dict.fromkeys(Role(rule.group) for rule in rules if rule.group != BALANCER)
    return OpenStackResources(
        router="" if any(subnet.id for subnet in cluster.network.subnets) else names.dashed(cluster.name),
        security_groups={security_group_name(cluster, role): role for role in roles},
        groups=groups,
        slots=slots,
        volumes=_volumes(cluster, {slot.group.spec.name: slot.zone for slot in slots}),
        balancer=_balancer(cluster, balancers[-1]) if balancers else None,
    )


def _slots(cluster: Cluster, group: MachineGroup) -> list[Slot]:
    spec = group.spec
    if not spec.subnets:
        return []
    zones = group.placement.zones
    security_group = security_group_name(cluster, spec.role)
    slots = []
    for index in range(1 if spec.role == Role.CONTROL_PLANE else spec.min_size):
        name = names.slot_name(cluster, spec, index + 1)
        subnet = spec.subnets[index % len(spec.subnets)]
        zone = zones[index % len(zones)] if zones else subnet.zone or subnet.name.removeprefix("utility-")
        metadata = {**_server_metadata(cluster, spec), names.SLOT_KEY: name}
        slots.append(Slot(name, index + 1, group, subnet, zone, security_group, metadata))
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
            metadata={**cluster.cloud_labels, tags.CLUSTER: cluster.name, **etcd_volume_tags(etcd, member.name)},
        )
        for etcd in cluster.etcd
        for member in etcd.members
        if member.group in zones
    ]


def _balancer(cluster: Cluster, balancer: LoadBalancer) -> OctaviaBalancer | None:
    subnet = vip_subnet(cluster)
    if subnet is None:
        return None
    floating_ip = f"fip-{balancer.name}" if balancer.spec.public else ""
    idle_seconds = balancer.spec.idle_timeout
    return OctaviaBalancer(balancer.role, balancer.name, subnet, floating_ip, idle_seconds, balancer.listeners)


def openstack_resources(plan: Plan) -> OpenStackResources:
    return cast(OpenStackResources, plan.resources)
