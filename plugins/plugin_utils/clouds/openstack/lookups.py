"""Reads of Neutron, Octavia and Designate that several operations share."""

from collections.abc import Iterable

from .connection import BALANCER, DNS, Api, Json


def is_router_port(port: Json) -> bool:
    owner = port["device_owner"]
    return "router_interface" in owner or owner == "network:ha_router_replicated_interface"


def attached_subnets(router_id: str, ports: Iterable[Json]) -> set[str]:
    """Return the ids of the subnets in which a router has one of these ports."""
    interfaces = (port for port in ports if port["device_id"] == router_id and is_router_port(port))
    return {address["subnet_id"] for port in interfaces for address in port["fixed_ips"]}


def children(api: Api, balancer: Json, kind: str) -> list[Json]:
    """Return a balancer's `listeners` or its `pools`."""
    ids = {child["id"] for child in balancer[kind]}
    listed = api.listed(BALANCER, f"/lbaas/{kind}", kind, project_id=api.project) if ids else []
    return [child for child in listed if child["id"] in ids]


def pool_members(api: Api, pool: Json) -> list[Json]:
    return api.listed(BALANCER, f"/lbaas/pools/{pool['id']}/members", "members")


def record_sets(api: Api, zone: Json, **selection: str) -> list[Json]:
    listed = api.listed(DNS, f"/zones/{zone['id']}/recordsets", "recordsets", limit="max", **selection)
    return [record for record in listed if record["action"] != "DELETE"]


def record_title(record: Json) -> str:
    return f"{record['name'].rstrip('.')} {record['type']}"
