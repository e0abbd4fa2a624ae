"""Find what belongs to others and would stop, or be harmed by, the deletion of the cluster's network."""

from .....module_utils.common.errors import SlipwayError
from ..connection import Json
from ..lookups import attached_subnets, is_router_port
from ..model.names import cluster_tag
from ..owned import of_project
from .remains import Remains

_OCTAVIAS_PORTS = ("octavia-lb-", "ovn-lb-")


def refuse_if_shared_and_owned(left: Remains) -> None:
    network = left.cluster.network
    if both := left.ids("network", "subnet") & {network.id, *(subnet.id for subnet in network.subnets)}:
        raise SlipwayError(
            f"The manifest names {', '.join(sorted(both))} as shared, but it is marked "
            f"{cluster_tag(left.cluster.name)}. Nothing was changed. To keep one, take that out of its tags "
            "and its description; to delete it, take its id out of the manifest."
        )


def tenants(left: Remains) -> list[str]:
    """Report others' ports in the subnets of the cluster and its router, which would be cut off."""
    routers = left.ids("router")
    ports = of_project(left.api, "port")
    subnets = left.ids("subnet").union(*(attached_subnets(router, ports) for router in routers))
    return [
        f"The port {_title(port)} is not the cluster's, and uses its network. Remove it."
        for port in _staying(left, ports)
        if any(address["subnet_id"] in subnets for address in port["fixed_ips"])
        and port["device_id"] not in routers
        and (is_router_port(port) or not port["device_owner"].startswith("network:"))
    ]


def users(left: Remains) -> list[str]:
    """Report others' ports that use the cluster's security groups."""
    groups = {group["id"]: group["name"] for group in left.owned("security_group")}
    return [
        f"The port {_title(port)} is not the cluster's, and is in its security group {groups[group]}. Take it out."
        for port in _staying(left, of_project(left.api, "port"))
        for group in port.get("security_groups", [])
        if group in groups
    ]


def other_subnets(left: Remains) -> list[str]:
    """Report others' subnets in the cluster's network, which Neutron would delete with it."""
    owned = left.ids("subnet")
    return [
        f"The subnet {subnet} is not the cluster's, and is in its network {network['name']}. Remove it."
        for network in left.owned("network")
        for subnet in network["subnets"]
        if subnet not in owned
    ]


def _staying(left: Remains, ports: list[Json]) -> list[Json]:
    """Leave out the cluster's own ports, and those that go with its servers and balancers."""
    owned = left.ids("port", "server", "load_balancer")
    balancer_at = {balancer["vip_port_id"]: balancer["id"] for balancer in of_project(left.api, "load_balancer")}

    def goes(port: Json) -> bool:
        if port["id"] in balancer_at:
            return balancer_at[port["id"]] in owned
        return port["id"] in owned or port["device_id"] in owned or port["name"].startswith(_OCTAVIAS_PORTS)

    return [port for port in ports if not goes(port)]


def _title(port: Json) -> str:
    return f"{port['name'] or port['device_owner']} ({port['id']})"
