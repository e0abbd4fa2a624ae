"""The network, its subnets, the router and floating IPs."""

from typing import Any

from ....core import references
from ....core.references import Pending, reference
from ....manifest.spec import Cluster, Role
from ....model.plan import Plan
from ....provider.terraform.hcl import Block, Expression
from ....provider.terraform.module import Module, ignoring
from ..manifest.spec import openstack_spec
from ..model.names import cluster_tag, subnet_name
from ..model.requests import Requests, subnet_request
from ..model.resources import EXTERNAL_NETWORK, NETWORK, NETWORK_NAME, ROUTER, openstack_resources

SUBNET = "openstack_networking_subnet_v2"
INTERFACE = "openstack_networking_router_interface_v2"


def marked(cluster: Cluster, name: str, *more_tags: str) -> dict[str, Any]:
    """Return the arguments that mark one of Neutron's resources as the cluster's own."""
    tag = cluster_tag(cluster.name)
    return {"name": name, "description": tag, "tags": {tag, *more_tags}}


def add_network(module: Module, plan: Plan, requests: Requests) -> None:
    cluster = plan.cluster
    module.expressions[NETWORK] = cluster.network.id or module.resource(
        "openstack_networking_network_v2",
        cluster.name,
        NETWORK,
        availability_zone_hints=openstack_spec(cluster).network_zones or None,
        **marked(cluster, cluster.name, cluster.name),
    ).dot("id")
    if not cluster.network.id:
        module.expressions[NETWORK_NAME] = cluster.name
    module.output("network_id", NETWORK)
    for subnet in cluster.network.subnets:
        subnet_id = references.subnet_id(subnet.name)
        name = subnet_name(cluster, subnet.name)
        body = subnet_request(cluster, subnet) | marked(cluster, name, cluster.name)
        module.expressions[subnet_id] = subnet.id or module.resource(SUBNET, name, subnet_id, **body).dot("id")
        module.output(f"subnet_{subnet.name}_id", subnet_id)
    subnets = (subnet for group in cluster.groups_of(Role.NODE) for subnet in group.subnets)
    module.output("node_subnet_ids", {references.subnet_id(subnet.name) for subnet in subnets})
    if requests.router:
        _router(module, cluster, openstack_resources(plan).router, requests)


def _router(module: Module, cluster: Cluster, name: str, requests: Requests) -> None:
    """Add the router and its interfaces. The controller writes its routes, and the provider leaves them alone."""
    gateway = requests.router["external_gateway_info"] or {}
    module.identified(
        "openstack_networking_router_v2",
        name,
        ROUTER,
        external_network_id=gateway.get("network_id"),
        external_fixed_ip=list(map(Block, gateway.get("external_fixed_ips", []))) or None,
        availability_zone_hints=requests.router["availability_zone_hints"],
        **marked(cluster, name),
    )
    module.output("router_id", ROUTER)
    for subnet, body in requests.router_interfaces.items():
        port_id = reference("router_port", subnet)
        module.resource(INTERFACE, subnet_name(cluster, subnet), port_id, router_id=ROUTER, **body)


def floating_ip(module: Module, cluster: Cluster, name: str, port: Expression, subnet: Pending | None) -> Expression:
    """Add a floating IP, and return its address."""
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
        depends_on=module.addresses(INTERFACE),
        # Neutron does not tell it afterwards, and a change would replace the address.
        lifecycle=ignoring("subnet_id") if subnet else None,
    ).dot("address")
