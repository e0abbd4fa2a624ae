"""Pure functions from the APIs' answers to the model."""

import socket
from collections.abc import Mapping, Sequence
from typing import Any

from slipway_lab.dataplane.model import Record, Rule, SecurityGroup, Traffic, Zone
from slipway_lab.dataplane.openstack.model import (
    Balancer,
    Interface,
    Listener,
    Member,
    Monitor,
    Network,
    Router,
    Server,
    Subnet,
)
from slipway_lab.openstack.catalog import AMPHORA_PORT_PREFIX

Items = Sequence[Any]
RUNNING = ("ACTIVE", "REBOOT", "HARD_REBOOT")
FORWARDED_PROTOCOLS = ("TCP", "HTTP", "HTTPS")
NAMED_PROTOCOLS = {"ipip": 4, "vrrp": 112, "dccp": 33, "ospf": 89, "pgm": 113, "udplite": 136}


def network(subnets: Items, routers: Items, ports: Items, groups: Items, floating: Items) -> Network:
    known = {
        each["id"]: Subnet(each["id"], each["cidr"], each["gateway_ip"]) for each in subnets if _is_v4(each["cidr"])
    }
    ports = [port | {"fixed_ips": [ip for ip in port["fixed_ips"] if ip["subnet_id"] in known]} for port in ports]
    return Network(
        subnets=known,
        routers=tuple(_router(each, ports) for each in routers if each["admin_state_up"]),
        interfaces={port["id"]: _interface(port, ports, floating) for port in ports if port["fixed_ips"]},
        groups={each["id"]: _group(each["security_group_rules"]) for each in groups},
    )


def server(body: Any) -> Server:
    return Server(
        id=body["id"],
        project=body["tenant_id"],
        host_name=body["OS-EXT-SRV-ATTR:hostname"],
        running=body["status"] in RUNNING,
        image=body["image"]["id"] if body["image"] else "",
        volumes=tuple(each["id"] for each in body["os-extended-volumes:volumes_attached"]),
    )


def balancer(body: Any, listeners: Items, members: Mapping[str, Items], monitors: Items) -> Balancer:
    """`members` has those of each pool that is enabled."""
    own = [each for each in listeners if {"id": body["id"]} in each["loadbalancers"] and body["admin_state_up"]]
    served = [each for each in own if each["admin_state_up"] and each["protocol"] in FORWARDED_PROTOCOLS]
    return Balancer(body["id"], body["vip_address"], tuple(_listener(each, members, monitors) for each in served))


def zone(body: Any, recordsets: Items) -> Zone:
    records = (
        Record(_name(each["name"]), each["type"], tuple(map(_name, each["records"])))
        for each in recordsets
        if each["type"] in ("A", "CNAME") and each["action"] != "DELETE"
    )
    return Zone(_name(body["name"]), private=False, vpcs=(), records=tuple(records))


def _router(body: Any, ports: Items) -> Router:
    own = [port for port in ports if port["device_id"] == body["id"] and "interface" in port["device_owner"]]
    gateway = body["external_gateway_info"] or {}
    outside = [ip["ip_address"] for ip in gateway.get("external_fixed_ips", []) if _is_v4(ip["ip_address"])]
    return Router(
        id=body["id"],
        subnets=tuple(ip["subnet_id"] for port in own for ip in port["fixed_ips"]),
        routes=tuple((each["destination"], each["nexthop"]) for each in body["routes"] if _is_v4(each["nexthop"])),
        has_gateway=bool(outside),
        snat_address=outside[0] if outside and gateway.get("enable_snat", True) else None,
    )


def _interface(port: Any, ports: Items, floating: Items) -> Interface:
    owner, held = port["device_id"], [port]
    if port["name"].startswith(AMPHORA_PORT_PREFIX):
        # The balancer's own port only reserves the address that its amphora answers at.
        owner = port["name"].removeprefix(AMPHORA_PORT_PREFIX)
        held += [each for each in ports if each["device_id"] == f"lb-{owner}"]
    ids = {each["id"] for each in held}
    return Interface(
        id=port["id"],
        owner=owner,
        subnet=port["fixed_ips"][0]["subnet_id"],
        mac=port["mac_address"],
        addresses=tuple(ip["ip_address"] for each in held for ip in each["fixed_ips"]),
        pairs=tuple(each["ip_address"] for each in port["allowed_address_pairs"] if _is_v4(each["ip_address"])),
        groups=tuple(port["security_groups"]),
        secured=port["port_security_enabled"],
        enabled=port["admin_state_up"],
        floating=tuple((ip["floating_ip_address"], ip["fixed_ip_address"]) for ip in floating if ip["port_id"] in ids),
    )


def _group(rules: Items) -> SecurityGroup:
    rules = [rule for rule in rules if rule["ethertype"] == "IPv4" and not rule.get("remote_address_group_id")]
    return SecurityGroup(*(tuple(_rule(r) for r in rules if r["direction"] == way) for way in ("ingress", "egress")))


def _rule(rule: Any) -> Rule:
    first, last = (-1 if rule[end] is None else rule[end] for end in ("port_range_min", "port_range_max"))
    traffic = Traffic(_protocol(rule["protocol"]), first, last)
    if rule["remote_group_id"]:
        return Rule(traffic, groups=(rule["remote_group_id"],))
    return Rule(traffic, cidrs=(rule["remote_ip_prefix"] or "0.0.0.0/0",))


def _protocol(name: str | None) -> int:
    if name in (None, "any", "0"):
        return -1
    assert name
    if name.isdecimal():
        return int(name)
    return NAMED_PROTOCOLS.get(name) or int(getattr(socket, f"IPPROTO_{name.upper()}", socket.IPPROTO_RAW))


def _listener(body: Any, members: Mapping[str, Items], monitors: Items) -> Listener:
    pool = body["default_pool_id"]
    monitor = next((each for each in monitors if {"id": pool} in each["pools"] and each["admin_state_up"]), None)
    return Listener(
        port=body["protocol_port"],
        members=tuple(
            Member(each["id"], each["address"], each["protocol_port"], each["monitor_port"] or each["protocol_port"])
            for each in members.get(pool, ())
            if each["admin_state_up"] and each["weight"] and _is_v4(each["address"])
        ),
        monitor=monitor and Monitor(monitor["type"], monitor["url_path"] or "/", monitor["expected_codes"] or "200"),
        client_timeout=body["timeout_client_data"],
        member_timeout=body["timeout_member_data"],
    )


def _is_v4(address: str) -> bool:
    return ":" not in address


def _name(name: str) -> str:
    return name.lower().rstrip(".")
