"""The lab's OpenStack, used through the SDK with no Slipway in between."""

import base64
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import openstack
import pytest

from integration.lab.hosts.harness import USER_DATA, Host
from support.lab import Lab, eventually, execute, output_of, running_lab

pytestmark = pytest.mark.long
MANIFEST = Path(__file__).with_name("cluster.yaml")
NETWORK = "11111111-1111-4111-8111-111111111111"
SUBNETS = {"east": "22222222-2222-4222-8222-222222222222", "west": "33333333-3333-4333-8333-333333333333"}


@dataclass(frozen=True)
class Pair:
    """Two hosts in two subnets and one group, which admits port 8000 from itself. `east` has a volume."""

    east: Host
    west: Host
    group: str
    volume: str


@pytest.fixture(scope="module")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    with running_lab(tmp_path_factory.mktemp("lab"), MANIFEST, "--delay=1") as lab:
        yield lab


@pytest.fixture(scope="module")
def cloud(lab: Lab) -> Any:
    return lab.openstack()


@pytest.fixture
def undo() -> Iterator[Any]:
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture(scope="module")
def pair(lab: Lab, cloud: Any) -> Pair:
    group = cloud.network.create_security_group(name="hosts").id
    allow(cloud, group, 8000, remote_group_id=group)
    volume = cloud.block_storage.create_volume(size=1, volume_type="fast", availability_zone="east")
    cloud.block_storage.wait_for_status(volume, "available", interval=0.5)
    east, west = launch(lab, "east", group, volume.id), launch(lab, "west", group)
    east.await_user_data()
    west.await_user_data()
    return Pair(east, west, group, volume.id)


def launch(lab: Lab, zone: str, group: str, *volumes: str) -> Host:
    cloud = lab.openstack()
    port = cloud.network.create_port(
        network_id=NETWORK, fixed_ips=[{"subnet_id": SUBNETS[zone]}], security_group_ids=[group]
    )
    image = cloud.image.find_image("debian-12").id
    disks = [{"uuid": image, "source_type": "image", "destination_type": "local", "boot_index": 0}]
    disks += [{"uuid": volume, "source_type": "volume", "destination_type": "volume"} for volume in volumes]
    server = cloud.compute.create_server(
        name=f"in-{zone}",
        availability_zone=zone,
        image_id=image,
        flavor_id=cloud.compute.find_flavor("small").id,
        networks=[{"port": port.id}],
        key_name="operator",
        block_device_mapping=disks,
        user_data=base64.b64encode(USER_DATA.encode()).decode(),
    )
    cloud.compute.wait_for_server(server, interval=0.5)
    return Host(lab, server.id, f"in-{zone}", port.fixed_ips[0]["ip_address"], None, port.id)


def allow(cloud: Any, group: str, port: int, **peer: str) -> Any:
    return cloud.network.create_security_group_rule(
        security_group_id=group, direction="ingress", protocol="tcp", port_range_min=port, port_range_max=port, **peer
    )


def float_address(cloud: Any, port: str) -> Any:
    return cloud.network.create_ip(floating_network_id=cloud.network.find_network("outside").id, port_id=port)


def test_the_cloud_has_what_the_manifest_takes_for_granted(cloud: Any) -> None:
    assert {zone.name for zone in cloud.compute.availability_zones()} == {"east", "west"}
    assert {zone.name for zone in cloud.block_storage.availability_zones()} == {"east", "west", "storage"}
    assert {subnet.id for subnet in cloud.network.subnets(network_id=NETWORK)} == set(SUBNETS.values())
    assert cloud.network.find_security_group("monitoring")
    assert [zone.name for zone in cloud.dns.zones()] == ["example.org."]


def test_swift_keeps_objects_and_refuses_to_overwrite_when_told(cloud: Any) -> None:
    store, once = cloud.object_store, {"If-None-Match": "*"}
    assert store.put("state/a/b", data=b"first", headers=once).status_code == 201
    assert store.put("state/a/b", data=b"second", headers=once).status_code == 412
    assert store.get("state/a/b").content == b"first"
    assert [each["name"] for each in store.get("state?format=json&prefix=a/").json()] == ["a/b"]


def test_access_rules_are_enforced(cloud: Any) -> None:
    rules = [
        {"service": "compute", "method": "GET", "path": "/v2.1/servers"},
        {"service": "object-store", "method": "GET", "path": "/v1/*/state"},
    ]
    made = cloud.identity.create_application_credential(cloud.current_user_id, "narrow", access_rules=rules)
    login = {"application_credential_id": made.id, "application_credential_secret": made.secret}
    narrow = openstack.connect(
        auth_type="v3applicationcredential",
        auth={"auth_url": cloud.auth["auth_url"], **login},
        load_yaml_config=False,
        load_envvars=False,
    ).session

    def status(service: str, path: str) -> int:
        return int(narrow.get(path, endpoint_filter={"service_type": service}, raise_exc=False).status_code)

    assert (status("compute", "servers"), status("object-store", "state") < 300) == (200, True)
    assert {status("compute", "flavors"), status("network", "v2.0/ports"), status("object-store", "state/x")} == {401}


def test_a_host_is_its_server(cloud: Any, pair: Pair) -> None:
    east, metadata = pair.east, "http://169.254.169.254/openstack/latest"
    assert east.sh("cloud-id; hostname").split() == ["openstack", "in-east"]
    assert east.succeeds(f"mountpoint /mnt/master-{pair.volume}")
    east.sh(f"curl -fsS --data-binary proof {metadata}/password")
    assert cloud.compute.get_server_password(east.id) == "proof"
    key = east.sh("cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub")
    eventually(lambda: key in cloud.compute.get_server_console_output(east.id)["output"])


def test_the_operator_logs_in_at_a_floating_address(lab: Lab, cloud: Any, pair: Pair, undo: Any) -> None:
    address = float_address(cloud, pair.east.interface)
    undo(cloud.network.delete_ip, address)
    lab.status()
    assert lab.greeting(address.floating_ip_address, 22) == ""
    undo(cloud.network.delete_security_group_rule, allow(cloud, pair.group, 22, remote_ip_prefix="198.51.100.0/24"))
    lab.status()
    options = ["-F/dev/null", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]
    options += [f"-oProxyCommand={lab.settings['slipway_ssh_proxy_command']}", f"-i{lab.home / 'ssh_key'}"]
    assert output_of(execute(["ssh", *options, f"debian@{address.floating_ip_address}", "sudo id -u"])) == "0"


def test_rules_filter(pair: Pair) -> None:
    assert pair.east.call(pair.west.address, 8000) == f"in-west {pair.east.address}"
    assert pair.east.call(pair.west.address, 8001) == "timeout"


def test_a_pod_needs_a_route_a_pair_and_a_rule(cloud: Any, pair: Pair, undo: Any) -> None:
    pair.west.sh("ip address add 100.96.1.1/32 dev lo")
    router, route = next(cloud.network.routers()), {"destination": "100.96.1.0/24", "nexthop": pair.west.address}
    cloud.network.update_router(router, routes=[route])
    undo(cloud.network.update_router, router, routes=[])
    assert pair.east.call("100.96.1.1", 8000) == "timeout"
    cloud.network.update_port(pair.west.interface, allowed_address_pairs=[{"ip_address": "100.96.1.0/24"}])
    assert pair.east.call("100.96.1.1", 8000) == f"in-west {pair.east.address}"
    assert pair.west.call(pair.east.address, 8000, ",bind=100.96.1.1") == "timeout"
    undo(cloud.network.delete_security_group_rule, allow(cloud, pair.group, 8000, remote_ip_prefix="100.96.0.0/11"))
    assert pair.west.call(pair.east.address, 8000, ",bind=100.96.1.1") == "in-east 100.96.1.1"


def test_the_catalog_and_the_mirror_need_a_way_out(cloud: Any, pair: Pair) -> None:
    keystone = f"curl -fsS -m 3 -o /dev/null {cloud.auth['auth_url']}"
    assert pair.west.succeeds(f"{keystone}; curl -sS -m 3 https://mirror.lab.test/")
    nova = cloud.compute.get_endpoint().removesuffix("/v2.1")
    assert "latest" not in pair.west.sh(f"curl -sS -m 3 {nova}/_lab/metadata/").split()
    router = next(cloud.network.routers())
    gateway = {"network_id": router.external_gateway_info["network_id"]}
    cloud.network.put(f"routers/{router.id}", json={"router": {"external_gateway_info": {}}})
    assert not pair.west.succeeds(keystone)
    cloud.network.update_router(router, external_gateway_info=gateway)


def test_a_balancer_forwards_from_its_own_subnet(lab: Lab, cloud: Any, pair: Pair, undo: Any) -> None:
    octavia = cloud.load_balancer
    balancer = octavia.create_load_balancer(vip_subnet_id=SUBNETS["east"])

    def settled(child: Any = None) -> Any:
        eventually(lambda: octavia.get_load_balancer(balancer.id).provisioning_status == "ACTIVE")
        return child

    settled()
    listener = settled(octavia.create_listener(load_balancer_id=balancer.id, protocol="TCP", protocol_port=443))
    pool = settled(octavia.create_pool(listener_id=listener.id, protocol="TCP", lb_algorithm="ROUND_ROBIN"))
    member = settled(octavia.create_member(pool, address=pair.west.address, protocol_port=8002))
    settled(octavia.create_health_monitor(pool_id=pool.id, type="TCP", delay=5, timeout=5, max_retries=2))
    public = float_address(cloud, balancer.vip_port_id).floating_ip_address
    eventually(lambda: octavia.get_member(member.id, pool).operating_status == "ERROR")
    undo(cloud.network.delete_security_group_rule, allow(cloud, pair.group, 8002, remote_ip_prefix="10.40.1.0/24"))
    eventually(lambda: octavia.get_member(member.id, pool).operating_status == "ONLINE")
    name, caller = lab.greeting(public, 443).split()
    assert (name, caller.startswith("10.40.1."), caller != balancer.vip_address) == ("in-west", True, True)
    assert pair.west.call(public, 443) == pair.west.call(balancer.vip_address, 443) == f"in-west {caller}"

    settled(octavia.update_listener(listener, allowed_cidrs=["192.0.2.0/24"]))
    lab.status()
    assert lab.greeting(public, 443) == ""
    octavia.delete_load_balancer(balancer, cascade=True)
    eventually(lambda: not list(octavia.load_balancers()))
    held = {ip["ip_address"] for port in lab.openstack(admin=True).network.ports() for ip in port.fixed_ips}
    assert not held & {caller, balancer.vip_address}


def test_records_resolve(lab: Lab, cloud: Any, pair: Pair) -> None:
    zone, name = cloud.dns.find_zone("example.org."), "api.pond.example.org"
    assert name not in lab.asked_names()
    record = cloud.dns.create_recordset(zone, name=f"{name}.", type="A", records=["10.40.1.99"])
    eventually(lambda: cloud.dns.get_recordset(record.id, zone).status == "ACTIVE")
    assert pair.west.resolve(name) == {"10.40.1.99"}
    assert name in lab.asked_names()
    cloud.dns.delete_recordset(record, zone)
    eventually(lambda: not list(cloud.dns.recordsets(zone, type="A")))
    assert pair.west.resolve(name) == set()


def test_hosts_follow_their_servers_state(lab: Lab, cloud: Any, pair: Pair) -> None:
    pair.east.sh("touch /run/before /root/kept")
    cloud.compute.reboot_server(pair.east.id, "HARD")
    eventually(lambda: pair.east.succeeds("test ! -e /run/before -a -e /root/kept"))
    lab.break_server(pair.west.id)
    cloud.compute.delete_server(pair.east.id)
    eventually(lambda: not lab.status()["hosts"])
    eventually(lambda: cloud.block_storage.get_volume(pair.volume).status == "available")
