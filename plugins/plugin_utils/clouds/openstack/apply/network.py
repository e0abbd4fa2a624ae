"""The network, its subnets and the router."""

from __future__ import annotations

from ....core import references
from ....manifest.addresses import overlap
from ....manifest.spec import Subnet
from ....provider.context import range_in_use, unchangeable
from ..connection import NETWORK, Json
from ..manifest.spec import openstack_spec
from ..model.names import subnet_name
from ..model.resources import EXTERNAL_NETWORK, EXTERNAL_SUBNET, ROUTER, openstack_resources
from ..model.resources import NETWORK as NETWORK_ID
from .context import OpenStackContext
from .shared_network import is_router_port


def ensure_network(run: OpenStackContext) -> None:
    cluster = run.plan.cluster
    if not cluster.network.id:
        fields = _hints(openstack_spec(cluster).network_zones)
        if network := run.ensure("network", cluster.name, fields, [cluster.name]):
            run.values[NETWORK_ID] = network["id"]
    for subnet in cluster.network.subnets:
        if not subnet.id:
            _ensure_subnet(run, subnet)
    if openstack_resources(run.plan).router:
        _ensure_router(run)


def _hints(zones: tuple[str, ...]) -> Json:
    return {"availability_zone_hints": list(zones)} if zones else {}


def _ensure_subnet(run: OpenStackContext, subnet: Subnet) -> None:
    cluster = run.plan.cluster
    name = subnet_name(cluster, subnet)
    servers = {"dns_nameservers": list(openstack_spec(cluster).dns_servers)}
    fields = {"network_id": NETWORK_ID, "cidr": subnet.cidr, "ip_version": 4, **servers}
    for other in () if run.owned.get("subnet", name) else run.owned.all["subnet"]:
        if overlap(subnet.cidr, other["cidr"]):
            raise range_in_use(name, subnet.cidr, other["name"])
    live = run.ensure("subnet", name, fields, [cluster.name])
    if live is None:
        # Its DHCP server has one.
        run.needs.append({"port": 1})
        return
    if live["cidr"] != subnet.cidr:
        raise unchangeable(f"The range of the subnet {name}", live["cidr"], subnet.cidr)
    run.values[references.subnet_id(subnet.name)] = live["id"]
    if servers["dns_nameservers"] and run.updates("subnet", name, live, servers):
        run.put("subnet", live, servers)


def _ensure_router(run: OpenStackContext) -> None:
    cluster = run.plan.cluster
    name = openstack_resources(run.plan).router
    gateway: Json = {"network_id": EXTERNAL_NETWORK}
    if EXTERNAL_SUBNET in run.values:
        gateway["external_fixed_ips"] = [{"subnet_id": EXTERNAL_SUBNET}]
    router = run.ensure(
        "router", name, {"external_gateway_info": gateway, **_hints(openstack_spec(cluster).router_zones)}
    )
    attached: set[str] = set()
    if router:
        run.values[ROUTER] = router["id"]
        have = (router["external_gateway_info"] or {}).get("network_id")
        want = run.values[EXTERNAL_NETWORK]
        if have and have != want:
            raise unchangeable("The router's external network", have, want)
        if run.updates("router", name, {"external_network": have}, {"external_network": want}):
            run.put("router", router, {"external_gateway_info": gateway})
        ports = (port for port in run.owned.project["port"] if port["device_id"] == router["id"])
        attached = {address["subnet_id"] for port in ports if is_router_port(port) for address in port["fixed_ips"]}
    for subnet in cluster.network.subnets:
        subnet_id = run.values.resolve(references.subnet_id(subnet.name))
        if subnet_id not in attached:
            run.needs.append({"port": 1})
            if run.creates("router_interface", subnet_name(cluster, subnet)):
                path = f"/routers/{run.values[ROUTER]}/add_router_interface"
                run.api.call(NETWORK, "PUT", path, {"subnet_id": subnet_id})
