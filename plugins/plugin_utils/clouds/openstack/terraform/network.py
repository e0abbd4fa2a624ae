"""The network, its subnets, the router and floating IPs."""

from __future__ import annotations

from typing import Any

from ....core import references
from ....core.references import Pending, reference
from ....manifest.spec import Cluster, Role
from ....model.plan import Plan
from ....provider.terraform.hcl import Block, Expression
from ....provider.terraform.module import Module, ignoring
from ..manifest.spec import openstack_spec
from ..model.names import cluster_tag, subnet_name
from ..model.resources import EXTERNAL_NETWORK, EXTERNAL_SUBNET, NETWORK, NETWORK_NAME, ROUTER, openstack_resources

INTERFACE = "openstack_networking_router_interface_v2"


def marked(cluster: Cluster, name: str, *more_tags: str) -> dict[str, Any]:
    """Return the arguments by which every playbook knows one of Neutron's resources for the cluster's own."""
    tag = cluster_tag(cluster.name)
    return {"name": name, "description": tag, "tags": {tag, *more_tags}}


def add_network(module: Module, plan: Plan) -> None:
    cluster = plan.cluster
    openstack = openstack_spec(plan.cluster)
    module.expressions[NETWORK] = cluster.network.id or module.resource(
        "openstack_networking_network_v2",
        cluster.name,
        NETWORK,
        availability_zone_hints=list(openstack.network_zones) or None,
        **marked(cluster, cluster.name, cluster.name),
    ).dot("id")
    if not cluster.network.id:
        module.expressions[NETWORK_NAME] = cluster.name
    module.output("network_id", NETWORK)
    for subnet in cluster.network.subnets:
        own_id = references.subnet_id(subnet.name)
        name = subnet_name(cluster, subnet)
        module.expressions[own_id] = subnet.id or module.resource(
            "openstack_networking_subnet_v2",
            name,
            own_id,
            network_id=NETWORK,
            cidr=subnet.cidr,
            ip_version=4,
            dns_nameservers=list(openstack.dns_servers) or None,
            **marked(cluster, name, cluster.name),
        ).dot("id")
        module.output(f"subnet_{subnet.name}_id", own_id)
    workers = cluster.groups_of(Role.NODE)
    module.output("node_subnet_ids", {references.subnet_id(s.name) for group in workers for s in group.subnets})
    if openstack_resources(plan).router:
        _router(module, cluster, openstack_resources(plan).router)


def _router(module: Module, cluster: Cluster, name: str) -> None:
    """Its routes are the controller's, and the provider leaves them alone."""
    module.expressions[ROUTER] = module.resource(
        "openstack_networking_router_v2",
        name,
        ROUTER,
        external_network_id=EXTERNAL_NETWORK,
        external_fixed_ip=Block(subnet_id=EXTERNAL_SUBNET) if openstack_spec(cluster).external_subnet else None,
        availability_zone_hints=list(openstack_spec(cluster).router_zones) or None,
        **marked(cluster, name),
    ).dot("id")
    module.output("router_id", ROUTER)
    for subnet in cluster.network.subnets:
        ends = {"router_id": ROUTER, "subnet_id": references.subnet_id(subnet.name)}
        module.resource(INTERFACE, subnet_name(cluster, subnet), reference("router_port", subnet.name), **ends)


def floating_ip(module: Module, cluster: Cluster, name: str, port: Expression, subnet: Pending | None) -> Expression:
    """Return its address."""
    external = module.data("openstack_networking_network_v2", "external", network_id=EXTERNAL_NETWORK)
    return module.resource(
        "openstack_networking_floatingip_v2",
        name,
        reference("floating_ip", name),
        pool=external.dot("name"),
        port_id=port,
        subnet_id=subnet,
        description=name,
        tags=[cluster_tag(cluster.name)],
        # Neutron binds one only to a port whose subnet has a router.
        depends_on=module.addresses(INTERFACE) or None,
        # Neutron does not tell it afterwards, and a change would replace the address.
        lifecycle=ignoring("subnet_id") if subnet else None,
    ).dot("address")
