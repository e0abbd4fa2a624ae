"""Servers, and what outlives them: ports, floating IPs and etcd's volumes."""

from __future__ import annotations

from ....core import references
from ....core.references import reference
from ....manifest.spec import Cluster
from ....model.plan import Plan
from ....provider.terraform.hcl import Block, Call, Expression, quoted
from ....provider.terraform.module import OUTPUT_PREFIXES, Module, ignoring
from ....provider.terraform.user_data import in_base64, user_data_of
from ....state.nodes import Nodes
from ..manifest.spec import openstack_spec
from ..model import names
from ..model.resources import EXTERNAL_SUBNET, NETWORK, NETWORK_NAME, EtcdVolume, Slot, openstack_resources
from ..model.servers import BOOT_KEY, MACHINE_KEY, USER_DATA_BYTES, boot_digest, machine_digest
from .network import INTERFACE, floating_ip, marked

KEY_PAIR = reference("key_pair", "name")
# A change of these would replace, rebuild or resize a server with no drain. rolling_update.yml finds it instead.
_AT_CREATION = (
    *("availability_zone", "block_device", "config_drive", "flavor_id", "image_id", "key_pair", "name", "network"),
    *("scheduler_hints", "user_data", f"metadata[{quoted(BOOT_KEY)}]", f"metadata[{quoted(MACHINE_KEY)}]"),
)


def add_machines(module: Module, plan: Plan, nodes: Nodes) -> None:
    cluster = plan.cluster
    resources = openstack_resources(plan)
    _key_pair(module, cluster)
    for name, policy in {group.name: group.placement.policy for group in resources.groups}.items():
        own_id = reference("server_group", name)
        made = module.resource("openstack_compute_servergroup_v2", name, own_id, name=name, policies=[policy])
        module.expressions[own_id] = made.dot("id")
    for volume in resources.volumes:
        _volume(module, volume)
    user_data = {
        group.name: user_data_of(module, nodes, cluster, group, f"openstack_compute_instance_v2_{group.name}")
        for group in cluster.groups
    }
    for slot in resources.slots:
        port = _port(module, cluster, slot)
        if slot.has_server:
            _server(module, plan, slot, port, user_data[slot.group.spec.name])
    for group in resources.security_groups:
        module.output(f"{OUTPUT_PREFIXES[group.role]}_security_group_ids", [references.security_group(group.name)])


def _key_pair(module: Module, cluster: Cluster) -> None:
    name = module.expressions[KEY_PAIR] = names.key_pair_name(cluster)
    if key := cluster.ssh.public_key.strip():
        # The name has the key's fingerprint.
        body = {"name": name, "public_key": key, "lifecycle": ignoring("public_key")}
        module.expressions[KEY_PAIR] = module.resource("openstack_compute_keypair_v2", name, name, **body).dot("name")


def _volume(module: Module, volume: EtcdVolume) -> None:
    own_id = references.volume(volume.name)
    module.expressions[own_id] = module.resource(
        "openstack_blockstorage_volume_v3",
        volume.name,
        own_id,
        name=volume.name,
        size=volume.size,
        availability_zone=volume.zone,
        volume_type=volume.type or None,
        metadata=volume.metadata,
        enable_online_resize=True,
        # Either of the first two would replace the volume, and lose the cluster's data. Cinder adds to the last.
        lifecycle=ignoring("availability_zone", "volume_type", "metadata"),
    ).dot("id")


def _port(module: Module, cluster: Cluster, slot: Slot) -> Expression:
    group = slot.group.spec
    further = (reference("additional_group", name) for name in group.additional_security_groups)
    port = module.resource(
        "openstack_networking_port_v2",
        slot.port,
        reference("port", slot.name),
        network_id=NETWORK,
        admin_state_up=True,
        fixed_ip=Block(subnet_id=references.subnet_id(slot.subnet.name)),
        security_group_ids={references.security_group(slot.security_group), *further},
        allowed_address_pairs=[
            Block(ip_address=address, mac_address=mac or None) for address, mac in slot.group.placement.address_pairs
        ]
        or None,
        # The address must stay, and the controller adds a pair for the node's pods.
        lifecycle=ignoring("fixed_ip", *["allowed_address_pairs"] * cluster.network.has_pod_routes),
        **marked(cluster, slot.port, *slot.port_tags),
    )
    addresses = {references.private_address: port.dot("all_fixed_ips[0]")}
    if slot.floating_ip:
        subnet = EXTERNAL_SUBNET if openstack_spec(cluster).external_subnet else None
        addresses[references.public_address] = floating_ip(module, cluster, slot.floating_ip, port.dot("id"), subnet)
    if slot.number == 1:
        module.expressions |= {kind(group.name): address for kind, address in addresses.items()}
    return port.dot("id")


def _server(module: Module, plan: Plan, slot: Slot, port: Expression, user_data: Expression | None) -> None:
    cluster = plan.cluster
    spec = slot.group.spec
    size = slot.group.placement.boot_volume
    image = references.image(spec.name)
    root = Block(uuid=image, source_type="image", boot_index=0, delete_on_termination=True)
    root |= {"destination_type": "volume", "volume_size": size} if size else {"destination_type": "local"}
    kept = {"source_type": "volume", "destination_type": "volume", "boot_index": -1, "delete_on_termination": False}
    volumes = [
        Block(kept, uuid=references.volume(v.name)) for v in openstack_resources(plan).volumes if v.group == spec.name
    ]
    prefix = quoted(names.server_prefix(spec))
    module.resource(
        "openstack_compute_instance_v2",
        slot.name,
        reference("server", slot.name),
        # A Node and a pinned host key go by the name, so each new server gets another.
        name=Expression(f'format("%s%.{names.NAME_SUFFIX}s", {prefix}, uuid())'),
        flavor_id=reference("flavor", spec.name),
        image_id=None if size else image,
        availability_zone=slot.zone,
        network=Block(port=port),
        block_device=[root, *volumes],
        scheduler_hints=Block(group=reference("server_group", slot.group.name)),
        key_pair=KEY_PAIR if names.key_pair_name(cluster) else None,
        config_drive=openstack_spec(cluster).config_drive,
        user_data=user_data and in_base64(user_data, USER_DATA_BYTES),
        metadata={
            **slot.metadata,
            names.NETWORK_KEY: NETWORK_NAME,
            names.TERRAFORM_KEY: "true",
            BOOT_KEY: Call("sha256", user_data) if user_data else boot_digest(b""),
            MACHINE_KEY: machine_digest(cluster, slot),
        },
        depends_on=module.addresses(INTERFACE) or None,
        lifecycle=ignoring(*_AT_CREATION),
    )
