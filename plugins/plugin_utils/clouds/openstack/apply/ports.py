"""Each slot's port, and floating IPs."""

from __future__ import annotations

from ipaddress import ip_network

from ....core import references
from ....core.references import Pending
from ....manifest.addresses import inside
from ....manifest.spec import Role
from ....provider.context import unchangeable
from ..connection import Json
from ..machines.fleet import address_of
from ..model import names
from ..model.resources import EXTERNAL_NETWORK, EXTERNAL_SUBNET, NETWORK, Slot, openstack_resources
from ..owned import name_of
from .context import OpenStackContext


def port_id(slot: Slot) -> Pending:
    return references.reference("port", slot.name)


def ensure_port(run: OpenStackContext, slot: Slot, *, is_in_use: bool) -> None:
    group = slot.group.spec
    subnet = references.subnet_id(slot.subnet.name)
    live = run.owned.get("port", slot.port)
    if live and run.values.resolve(subnet) not in [address["subnet_id"] for address in live["fixed_ips"]]:
        if group.role == Role.CONTROL_PLANE:
            raise unchangeable(f"The address of {group.name}", address_of(live), f"the subnet {slot.subnet.name}")
        if not is_in_use:
            run.delete("port", live)
            run.owned.forget("port", slot.port)
    extra = (references.reference("additional_group", name) for name in group.additional_security_groups)
    groups = [references.security_group(slot.security_group), *extra]
    pairs = [
        {"ip_address": ip, **({"mac_address": mac} if mac else {})} for ip, mac in slot.group.placement.address_pairs
    ]
    fields = {"security_groups": groups, "allowed_address_pairs": pairs}
    port = run.ensure(
        "port", slot.port, {"network_id": NETWORK, "fixed_ips": [{"subnet_id": subnet}], **fields}, slot.port_tags
    )
    if port:
        run.values[port_id(slot)] = port["id"]
        _mend(run, slot, port, groups, pairs)
    public = slot.floating_ip and ensure_floating_ip(run, slot.floating_ip, port_id(slot), EXTERNAL_SUBNET)
    if slot.number == 1 and port:
        run.values[references.private_address(group.name)] = address_of(port)
    if slot.number == 1 and public:
        run.values[references.public_address(group.name)] = public


def _mend(run: OpenStackContext, slot: Slot, port: Json, groups: list[Pending], pairs: list[dict[str, str]]) -> None:
    """The controller's pair for the node's pods stays, and so do groups that the cloud controller manager has added."""
    pods = run.plan.cluster.network.pod_cidr
    live_pairs = port.get("allowed_address_pairs", [])
    of_pods = [pair for pair in live_pairs if inside(str(ip_network(pair["ip_address"], strict=False)), pods)]
    of_services = {one["id"] for one in run.owned.project["security_group"] if one["name"].startswith("lb-sg-")}

    def in_order(listed: list[Json]) -> list[Json]:
        full = {(pair["ip_address"], pair.get("mac_address", port["mac_address"])) for pair in listed}
        return [{"ip_address": address, "mac_address": mac} for address, mac in sorted(full)]

    have = {**port, "security_groups": sorted(port["security_groups"]), "allowed_address_pairs": in_order(live_pairs)}
    want = {
        "admin_state_up": True,
        "port_security_enabled": True if "port_security_enabled" in port else None,
        "security_groups": sorted({*run.values.resolve(groups), *of_services.intersection(port["security_groups"])}),
        "allowed_address_pairs": in_order([*pairs, *of_pods]),
    }
    if run.updates("port", slot.port, have, want):
        run.put("port", port, {key: value for key, value in want.items() if value not in (None, have.get(key))})


def ensure_floating_ip(run: OpenStackContext, name: str, port: Pending, subnet: Pending) -> str:
    """Return its address; nothing, if a preview would make it."""
    fields = {"floating_network_id": EXTERNAL_NETWORK, "port_id": port}
    live = run.ensure("floating_ip", name, {**fields, **({"subnet_id": subnet} if subnet in run.values else {})})
    if live and run.updates("floating_ip", name, live, {"port_id": run.values.resolve(port)}):
        run.put("floating_ip", live, {"port_id": port})
    return str(live["floating_ip_address"]) if live else ""


def remove_unused_ports(run: OpenStackContext, still_used: set[str]) -> None:
    """`still_used` has the ids of the servers that stay. A member's address stays even when its group has gone."""
    resources = openstack_resources(run.plan)
    slots = {slot.port for slot in resources.slots}
    labels = {f"{names.GROUP_KEY}={group.spec.name}" for group in resources.groups}
    kept = set()
    for port in run.owned.all["port"]:
        if port["name"] in slots:
            continue
        if port["device_id"] in still_used or not labels.intersection(port["tags"]):
            kept.add(port["id"])
        else:
            run.delete("port", port)
    wanted = {slot.floating_ip for slot in resources.slots} | {resources.balancer and resources.balancer.floating_ip}
    for address in run.owned.all["floating_ip"]:
        if name_of("floating_ip", address) not in wanted and address["port_id"] not in kept:
            run.delete("floating_ip", address)
