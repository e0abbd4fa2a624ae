"""What the lab makes of a manifest and of the APIs' answers."""

from pathlib import Path
from typing import Any

import pytest
from slipway_lab.dataplane.model import Record, Rule, Traffic
from slipway_lab.dataplane.openstack import read
from slipway_lab.dataplane.openstack.model import Member, Monitor, Network
from slipway_lab.manifest import Manifest, read_manifest
from slipway_lab.openstack.needs import SPARE_HOSTS, needs_of

SUBNETS = [
    {"id": "four", "cidr": "10.0.0.0/24", "gateway_ip": "10.0.0.1"},
    {"id": "six", "cidr": "fd00::/64", "gateway_ip": "fd00::1"},
]


def port(name: str, address: str, **fields: Any) -> dict[str, Any]:
    return {
        "id": name,
        "name": name,
        "device_id": "",
        "device_owner": "",
        "mac_address": "fa:16:3e:00:00:01",
        "fixed_ips": [{"subnet_id": "six", "ip_address": "fd00::5"}, {"subnet_id": "four", "ip_address": address}],
        "allowed_address_pairs": [],
        "security_groups": [],
        "port_security_enabled": True,
        "admin_state_up": True,
    } | fields


def network(routers: Any = (), ports: Any = (), groups: Any = (), floating: Any = ()) -> Network:
    return read.network(SUBNETS, routers, ports, groups, floating)


def test_needs_of_a_manifest() -> None:
    needs = needs_of(read_manifest(Path(__file__).with_name("cluster.yaml")))
    assert needs.zones == {"east": 2 + SPARE_HOSTS, "west": 2 + SPARE_HOSTS}
    assert needs.volume_zones == ["east", "west", "storage"]
    assert needs.external_networks == {"outside": ["outside-a"]}
    assert (needs.dns_zone, needs.containers, needs.servers) == ("example.org.", ["state"], 3)


def test_a_groups_own_zones_come_before_its_subnets() -> None:
    group = {"subnets": ["a"], "zones": ["other"], "minSize": 4}
    needs = needs_of(Manifest("c.k8s.local", {"subnets": [{"name": "a", "zone": "east"}]}, [group]))
    assert needs.zones == {"east": SPARE_HOSTS, "other": 4 + SPARE_HOSTS}
    assert needs.dns_zone == ""


def test_a_broken_manifest_still_gets_a_cloud() -> None:
    needs = needs_of(Manifest("", {"subnets": "none", "cloudConfig": 3}, [{"minSize": "two", "image": ["", 4]}]))
    assert (list(needs.zones), needs.images, needs.external_networks) == (["nova"], [], {"public": ["public"]})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [Rule(Traffic(-1), cidrs=("0.0.0.0/0",))]),
        ({"protocol": "ipip", "remote_group_id": "g"}, [Rule(Traffic(4), groups=("g",))]),
        ({"protocol": "icmp", "port_range_min": 0}, [Rule(Traffic(1, 0), cidrs=("0.0.0.0/0",))]),
        (
            {"protocol": "17", "port_range_min": 1, "port_range_max": 9, "remote_ip_prefix": "10.0.0.0/8"},
            [Rule(Traffic(17, 1, 9), cidrs=("10.0.0.0/8",))],
        ),
        ({"ethertype": "IPv6"}, []),
        ({"direction": "egress"}, []),
    ],
)
def test_ingress_rules(given: dict[str, Any], expected: list[Rule]) -> None:
    blank = dict.fromkeys(("protocol", "port_range_min", "port_range_max", "remote_group_id", "remote_ip_prefix"))
    rule = blank | {"ethertype": "IPv4", "direction": "ingress"} | given
    assert list(network(groups=[{"id": "g", "security_group_rules": [rule]}]).groups["g"].ingress) == expected


@pytest.mark.parametrize(("snat", "address"), [(True, "198.18.0.9"), (False, None)])
def test_a_router_has_its_interfaces_subnets_and_translates_if_told(snat: bool, address: str | None) -> None:
    gateway = {"enable_snat": snat, "external_fixed_ips": [{"ip_address": "198.18.0.9"}]}
    body = {"id": "r", "admin_state_up": True, "routes": [], "external_gateway_info": gateway}
    inside = port("inside", "10.0.0.1", device_id="r", device_owner="network:router_interface")
    (router,) = network(routers=[body], ports=[inside, port("other", "10.0.0.2")]).routers
    assert (router.subnets, router.has_gateway, router.snat_address) == (("four",), True, address)


def test_an_amphora_calls_from_its_own_address_and_answers_at_the_balancers() -> None:
    ports = [port("vip", "10.0.0.7", device_id="lb-b"), port("octavia-lb-vrrp-b", "10.0.0.8")]
    floating = [{"port_id": "vip", "floating_ip_address": "198.18.0.3", "fixed_ip_address": "10.0.0.7"}]
    amphora = network(ports=ports, floating=floating).interface_of("b")
    assert amphora
    assert (amphora.addresses, amphora.floating) == (("10.0.0.8", "10.0.0.7"), (("198.18.0.3", "10.0.0.7"),))


def test_a_balancer_has_only_what_is_its_own_and_enabled() -> None:
    on = {"admin_state_up": True}
    listener = {"protocol": "TCP", "protocol_port": 443, "loadbalancers": [{"id": "b"}], "default_pool_id": "p", **on}
    listener |= {"timeout_client_data": 1, "timeout_member_data": 2}
    listeners = [listener, listener | {"admin_state_up": False}, listener | {"loadbalancers": [{"id": "other"}]}]
    member = {"id": "m", "address": "10.0.0.5", "protocol_port": 443, "monitor_port": 3990, "weight": 1, **on}
    members = {"p": [member, member | {"weight": 0}, member | {"admin_state_up": False}]}
    monitors = [{"pools": [{"id": "p"}], "type": "TCP", "url_path": None, "expected_codes": None, **on}]
    (served,) = read.balancer({"id": "b", "vip_address": "10.0.0.7", **on}, listeners, members, monitors).listeners
    assert (served.members, served.monitor) == ((Member("m", "10.0.0.5", 443, 3990),), Monitor("TCP", "/", "200"))


def test_a_zone_has_the_addresses_that_are_not_being_deleted() -> None:
    record = {"name": "API.example.org.", "type": "A", "action": "NONE", "records": ["10.0.0.5"]}
    zone = read.zone({"name": "example.org."}, [record, record | {"action": "DELETE"}, record | {"type": "TXT"}])
    assert zone.records == (Record("api.example.org", "A", ("10.0.0.5",)),)
