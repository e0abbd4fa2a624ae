"""Delete DNS records, routes to pods, and routers."""

from functools import partial
from http import HTTPStatus

from ....manifest.addresses import inside
from ....provider.removal import Removal
from ..connection import DNS, NETWORK, Api, Json, OpenStackError
from ..lookups import attached_subnets, is_router_port, record_sets, record_title
from ..model.names import cluster_tag
from ..owned import is_owned, of_project
from .remains import Remains


def records(left: Remains, *, expected: bool) -> list[Removal]:
    """Find the cluster's records. A cluster with no DNS may once have had it, but must not depend on Designate."""
    try:
        zones = left.api.listed(DNS, "/zones", "zones") if left.api.url_of("dns") else []
    except OpenStackError:
        if expected:
            raise
        return []
    return [
        Removal("dns_record", record_title(record), left.deleter(DNS, f"/zones/{zone['id']}/recordsets/{record['id']}"))
        for zone in zones
        for record in record_sets(left.api, zone, description=cluster_tag(left.cluster.name))
    ]


def pod_routes(left: Remains) -> list[Removal]:
    """Find the routes to the cluster's pods in routers that it does not own."""
    network = left.cluster.network
    if not network.has_pod_routes:
        return []
    ports = of_project(left.api, "port")
    addresses = [address for port in left.owned("port") for address in port["fixed_ips"]]
    removals = []
    for router in of_project(left.api, "router"):
        subnets = attached_subnets(router["id"], ports)
        next_hops = {address["ip_address"] for address in addresses if address["subnet_id"] in subnets}
        to_pods = (route for route in router["routes"] if inside(route["destination"], network.pod_cidr))
        routes = [route for route in to_pods if route["nexthop"] in next_hops]
        if routes and not is_owned("router", router, left.cluster.name):
            title = f"{', '.join(route['destination'] for route in routes)} in {router['name']}"
            removals.append(Removal("route", title, partial(_remove_routes, left.api, router, routes)))
    return removals


def _remove_routes(api: Api, router: Json, routes: list[Json]) -> None:
    # Another cluster's controller may be writing too. If it was first, the step's next round tries again.
    body = {"router": {"routes": [route for route in router["routes"] if route not in routes]}}
    unchanged = {"If-Match": f"revision_number={router['revision_number']}"} if "revision_number" in router else {}
    lost = (HTTPStatus.PRECONDITION_FAILED,)
    api.send(NETWORK, "PUT", f"/routers/{router['id']}", json=body, headers=unchanged, tolerate=lost)


def routers(left: Remains) -> list[Removal]:
    def remove(router: Json) -> None:
        path = f"/routers/{router['id']}"
        if router["routes"]:
            left.api.call(NETWORK, "PUT", path, {"router": {"routes": []}})
        for port in filter(is_router_port, left.api.listed(NETWORK, "/ports", "ports", device_id=router["id"])):
            left.send(NETWORK, "PUT", f"{path}/remove_router_interface", {"port_id": port["id"]})
        left.send(NETWORK, "DELETE", path)

    return [left.removal("router", router, partial(remove, router)) for router in left.owned("router")]
