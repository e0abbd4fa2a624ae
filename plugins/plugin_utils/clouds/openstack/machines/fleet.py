"""The cluster's servers, found by their metadata."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from http import HTTPStatus

from ....manifest.addresses import inside
from ....manifest.spec import Group
from ....model.plan import Plan
from ....provider.machine import Machine, Shortfall
from ..connection import COMPUTE, Api, Json
from ..model.names import GROUP_KEY, SLOT_KEY
from ..owned import owned_of

_STATES = {
    **dict.fromkeys(("ACTIVE", "MIGRATING", "PASSWORD", "VERIFY_RESIZE"), "running"),
    **dict.fromkeys(("BUILD", "REBUILD", "REBOOT", "HARD_REBOOT", "RESIZE", "REVERT_RESIZE"), "pending"),
    "ERROR": "error",
}


def is_leaving(server: Json) -> bool:
    return "DELETED" in server["status"] or "deleting" in (server.get("OS-EXT-STS:task_state") or "")


def state_of(server: Json) -> str:
    return _STATES.get(server["status"], "stopped")


def fault_of(server: Json) -> str:
    return str(server.get("fault", {}).get("message") or "Nova gives no reason").strip().rstrip(".")


def address_of(port: Json) -> str:
    return str(next(one["ip_address"] for one in port["fixed_ips"] if ":" not in one["ip_address"]))


def machine_of(server: Json, group: Group) -> Machine:
    listed = [one for on_network in server["addresses"].values() for one in on_network if one["version"] == 4]
    fixed, floating = (
        next((one["addr"] for one in listed if one["OS-EXT-IPS:type"] == kind), "") for kind in ("fixed", "floating")
    )
    return Machine(
        id=server["name"],
        group=group,
        state=state_of(server),
        zone=server["OS-EXT-AZ:availability_zone"],
        private_address=fixed,
        public_address=floating,
        image_id=(server["image"] or {}).get("id", ""),
        launched_at=datetime.fromisoformat(server["created"]).timestamp(),
        subnet=next((one.name for one in group.subnets if fixed and one.cidr and inside(fixed, one.cidr)), ""),
        key_name=server["key_name"] or "",
        cloud_id=server["id"],
    )


def find_machines(api: Api, plan: Plan) -> list[Machine]:
    """Nova learns of a floating IP late, so Neutron is asked too."""
    groups = {group.name: group for group in plan.cluster.groups}
    servers = owned_of(api, "server", plan.cluster.name)
    is_public = any(group.public_address for group in groups.values())
    addresses = owned_of(api, "floating_ip", plan.cluster.name) if is_public else []
    public = {one["fixed_ip_address"]: one["floating_ip_address"] for one in addresses if one["fixed_ip_address"]}
    machines = (
        machine_of(server, groups[server["metadata"][GROUP_KEY]])
        for server in servers
        if server["metadata"].get(GROUP_KEY) in groups and SLOT_KEY in server["metadata"] and not is_leaving(server)
    )
    machines = (replace(one, public_address=public.get(one.private_address, "")) for one in machines)
    return sorted(machines, key=lambda machine: (machine.group.name, machine.id))


def shortfalls(plan: Plan, machines: list[Machine]) -> list[Shortfall]:
    """Only apply makes servers, so a group is stuck unless one is being built."""
    found = []
    for group in plan.cluster.groups:
        own = [machine for machine in machines if machine.group.name == group.name]
        if (count := sum(machine.state not in ("pending", "error") for machine in own)) < group.min_size:
            broken = "".join(f" ({one.id} is in ERROR; site.yml replaces it)" for one in own if one.state == "error")
            text = f"{group.name} has {count} of {group.min_size} machines{broken}"
            found.append(Shortfall(group, text, is_stuck=all(machine.state != "pending" for machine in own)))
    return found


def console_output(api: Api, server_id: str) -> str:
    """A server that is gone or not yet running has none, nor has any on some hypervisors."""
    none = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT, HTTPStatus.NOT_IMPLEMENTED)
    answer = api.send(COMPUTE, "POST", f"/servers/{server_id}/action", json={"os-getConsoleOutput": {}}, tolerate=none)
    return "" if answer.status_code in none else str(answer.json()["output"])
