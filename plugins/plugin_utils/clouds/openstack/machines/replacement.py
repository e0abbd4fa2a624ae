"""Replacing servers. A slot holds one at a time, so there is no surge, and apply makes the successor."""

from collections.abc import Collection
from http import HTTPStatus

from .....module_utils.common.errors import SlipwayError
from ....core.references import Values
from ....manifest.spec import Role
from ....model.plan import Plan
from ....provider.context import UserData
from ....provider.machine import Machine
from ....provider.replacer import Census, Drift, Replacer
from ..connection import BALANCER, COMPUTE, Api
from ..lookups import children, pool_members
from ..model.names import SLOT_KEY
from ..model.resources import openstack_resources
from ..model.servers import BOOT_KEY, MACHINE_KEY, boot_digest, machine_digest
from ..owned import owned_of
from .fleet import find_machines

ANSWERING = ("ONLINE", "NO_MONITOR")


class OpenStackReplacer(Replacer):
    def __init__(self, api: Api, plan: Plan) -> None:
        self._api = api
        self._plan = plan

    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]:
        cluster = self._plan.cluster
        slots = {slot.name: slot for slot in openstack_resources(self._plan).slots}
        servers = {server["id"]: server for server in owned_of(self._api, "server", cluster.name)}
        digests = {group.name: boot_digest(user_data(group)) for group in cluster.groups}
        drifts = {}
        for machine in machines:
            if (server := servers.get(machine.cloud_id)) is None:
                drifts[machine.id] = Drift((), has_current_user_data=True)
                continue
            metadata = server["metadata"]
            flavor = server["flavor"].get("original_name")
            slot = slots.get(metadata[SLOT_KEY])
            reasons = []
            if machine.state == "error":
                reasons.append("it is in ERROR")
            if slot and metadata.get(MACHINE_KEY) != machine_digest(cluster, slot):
                reasons.append(
                    "it differs in its image, zone, subnet, SSH key, boot volume or additionalUserData"
                    if flavor == machine.group.machine_type
                    else f"its flavor is {flavor}, not {machine.group.machine_type}"
                )
            drifts[machine.id] = Drift(tuple(reasons), metadata.get(BOOT_KEY) == digests[machine.group.name])
        return drifts

    def census(self, groups: Collection[str], earlier: Collection[Machine] = ()) -> Census:
        sizes = {group.name: group.min_size for group in self._plan.cluster.groups if group.name in groups}
        machines = find_machines(self._api, self._plan)
        return Census(sizes, [machine for machine in machines if machine.group.name in groups])

    def fallen(self, names: Collection[str]) -> set[str]:
        machines = find_machines(self._api, self._plan)
        return set(names) - {machine.id for machine in machines if machine.state in ("pending", "running")}

    def require_quota(self, machines: list[Machine], under_way: Collection[Machine] = ()) -> None:
        # Few runs replace a machine, and each task pays for its imports.
        from ..launch.successor import obstacles

        if reasons := obstacles(self._api, self._plan, [*machines, *under_way]):
            names = ", ".join(machine.id for machine in machines)
            raise SlipwayError("\n  ".join([f"{names} is left as it is, since no successor could be made:", *reasons]))

    def withdraw(self, machine: Machine) -> list[str]:
        return self._enable(machine, enabled=False)

    def restore(self, machine: Machine) -> list[str]:
        return self._enable(machine, enabled=True)

    def _enable(self, machine: Machine, *, enabled: bool) -> list[str]:
        """Switch a node's pool members, one for each call, and say what is pending. The next apply enables them too."""
        if machine.group.role != Role.CONTROL_PLANE or openstack_resources(self._plan).balancer is None:
            return []
        for balancer in owned_of(self._api, "load_balancer", self._plan.cluster.name):
            if balancer["provisioning_status"] != "ACTIVE":
                return [f"{balancer['name']} is {balancer['provisioning_status']}"]
            for pool in children(self._api, balancer, "pools"):
                for member in pool_members(self._api, pool):
                    if member["address"] != machine.private_address:
                        continue
                    if member["admin_state_up"] != enabled:
                        path = f"/lbaas/pools/{pool['id']}/members/{member['id']}"
                        body = {"admin_state_up": enabled}
                        self._api.send(BALANCER, "PUT", path, json={"member": body}, tolerate=(HTTPStatus.CONFLICT,))
                        return [f"{pool['name']} is changing"]
                    if enabled and member["operating_status"] not in ANSWERING:
                        return [f"{machine.id} is {member['operating_status']} in {pool['name']}"]
        return []

    def terminate(self, machine: Machine) -> None:
        self._api.delete(COMPUTE, f"/servers/{machine.cloud_id}")

    def surplus(self, machines: list[Machine]) -> list[str]:
        """Return the machines in the slots that a smaller group has lost, which are always its last."""
        slots = {slot.name for slot in openstack_resources(self._plan).slots if slot.has_server}
        servers = owned_of(self._api, "server", self._plan.cluster.name)
        unwanted = {server["id"] for server in servers if server["metadata"].get(SLOT_KEY) not in slots}
        # A copy that someone has made, metadata and all, is on none of the cluster's ports.
        ports = owned_of(self._api, "port", self._plan.cluster.name) if unwanted else []
        unwanted &= {port["device_id"] for port in ports}
        return [machine.id for machine in machines if machine.cloud_id in unwanted]
