"""The cluster's machines as Ansible hosts. The inventory plugin and site.yml share this."""

import shlex
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from ...module_utils.common.contract import paths
from ...module_utils.common.errors import SlipwayError
from ..core.settings import Settings
from ..manifest.spec import Role
from ..model.checks import must_be_pushed, why_no_ssh
from ..model.flows import BASTION_BALANCER
from ..model.interpreter import lacks_python
from ..model.plan import Plan
from ..provider.cloud import Cloud
from ..provider.machine import Machine
from ..state.adoption import kops_workers
from .host_keys import HostKeys
from .ssh import SshHost, SshOptions, write_ssh_config

# By this age a machine has shown its host keys, or never will.
CONSOLE_SECONDS = 600
# No cloud reads several consoles in one call. So many are read before SSH needs them.
CONSOLES_AT_ONCE = 20
NO_HOST_KEY = "its console, or the bastion's, shows no SSH host key"


@dataclass
class Inventory:
    # Each host's variables, by instance id.
    hosts: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ssh_config: str = ""
    # By instance id: why no role can reach a machine that gets its config in no other way.
    stranded: dict[str, str] = field(default_factory=dict)


class HostFinder:
    def __init__(
        self, plan: Plan, settings: Settings, cloud: Cloud, seen_keys: Mapping[str, list[str]] | None = None
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._cluster = plan.cluster
        self._cloud = cloud
        self._keys = HostKeys(cloud, seen_keys)
        unwanted = "" if settings.use_ssh else "slipway_use_ssh is false"
        self._obstacles = {group.name: unwanted or why_no_ssh(plan.cluster, group) for group in plan.cluster.groups}
        self.machines: list[Machine] = []
        # The machines that are not to be visited, and need no key.
        self.unneeded: Collection[str] = ()
        # They run kOps' nodeup, and are left alone until a rolling update replaces them.
        self._adopted = set(kops_workers(self._cloud.store))

    def look(self, most_consoles: int | None = None, first: str = "") -> list[Machine]:
        """List the machines and read their host keys. Return the machines whose keys are still to come.

        The machine with the id `first` is among those that are read.
        """
        self.list_machines()
        return self.read_keys(most_consoles, first)

    def list_machines(self) -> list[Machine]:
        self.machines = self._cloud.machines(self._plan)
        return self.machines

    def read_keys(
        self, most_consoles: int | None = None, first: str = "", roles: Collection[Role] = tuple(Role)
    ) -> list[Machine]:
        """Take the second half of `look`."""
        wanted = [m for m in self._with_a_way() if m.group.role in roles and m.id not in self.unneeded]
        lacking = [machine for machine in wanted if machine.id not in self._keys.known]
        lacking.sort(key=lambda machine: (machine.id != first, *_urgency(machine)))
        self._keys.look_for(lacking[:most_consoles])
        young = [machine for machine in wanted if time.time() - machine.launched_at < CONSOLE_SECONDS]
        return [machine for machine in young if machine.id not in self._keys.known]

    def next_to_pin(self, names: Collection[str]) -> set[str]:
        """Return a few of these machines whose keys the store lacks."""
        lacking = [m for m in self._with_a_way() if m.id in names and not self._keys.was_pinned(m)]
        return {machine.id for machine in sorted(lacking, key=_urgency)[:CONSOLES_AT_ONCE]}

    def is_for_roles(self, machine: Machine) -> bool:
        """Whether a role is to reach it by SSH, as far as can be told without a call."""
        return not self._obstacles[machine.group.name] and machine.id not in self._adopted

    def _managed(self) -> list[Machine]:
        return [m for m in self.machines if m.state == "running" and m.id not in self._adopted]

    def _with_a_way(self) -> list[Machine]:
        return [m for m in self._managed() if not self._obstacles[m.group.name]]

    def lacking(self, roles: Collection[Role] = tuple(Role), *, with_stuck: bool = True) -> list[str]:
        """Look, and say which machines of these roles are still to come."""
        self.list_machines()
        booting = self.read_keys(roles=roles)
        lines = []
        for shortfall in self._cloud.shortfalls(self._plan, self.machines):
            if shortfall.group.role in roles and (with_stuck or not shortfall.is_stuck):
                lines.append(shortfall.text)
        return lines + [f"{machine.id} ({machine.group.name}) has not shown its SSH host key" for machine in booting]

    def pin(self, can_wait: Collection[str] = ()) -> bool:
        return self._keys.pin(self.machines, can_wait)

    def inventory(self) -> Inventory:
        """Return the inventory, or fail if a machine that only a role can set up is out of reach."""
        inventory = self.inventory_as_it_is()
        for problem in inventory.stranded.values():
            raise SlipwayError(problem)
        return inventory

    def inventory_as_it_is(self) -> Inventory:
        hosts = self.ssh_hosts()
        inventory = self.described(hosts)
        if hosts:
            folder = self._settings.work_folder(self._cluster.name)
            inventory.ssh_config = str(write_ssh_config(folder, list(hosts.values()), ssh_options(self._settings)))
        for name in hosts.keys() & inventory.hosts.keys():
            inventory.hosts[name]["ansible_ssh_common_args"] = f"-F {shlex.quote(inventory.ssh_config)}"
        return inventory

    def ssh_hosts(self, *, with_keyless: bool = False) -> dict[str, SshHost]:
        """Return how SSH reaches the machines whose host keys are known, or else all to which there is a way."""
        reachable = [m for m in self._with_a_way() if with_keyless or m.id in self._keys.known]
        return ssh_hosts(self._cloud, self._plan, self._settings.ssh_user, reachable, self._keys.known)

    def described(self, hosts: Mapping[str, SshHost]) -> Inventory:
        """Return the machines' variables but for SSH's arguments, and say why any is not among `hosts`."""
        running = self._managed()
        inventory = Inventory({machine.id: self._variables(machine, hosts.get(machine.id)) for machine in running})
        # Nothing is known against a machine whose console has not been read.
        absent = [m for m in running if m.id not in hosts and not (m.id in self.unneeded and self.is_for_roles(m))]
        for group in self._cluster.groups:
            unreached = [m.id for m in absent if m.group is group and group.role != Role.BASTION]
            if not unreached:
                continue
            reason = self._obstacles[group.name] or NO_HOST_KEY
            problem = f"There is no SSH to {group.name} ({', '.join(unreached[:3])}): {reason}."
            if must_be_pushed(self._cluster, group, self._settings):
                advice = "It gets its config in no other way. Use an image that runs cloud-init."
                inventory.stranded.update(dict.fromkeys(unreached, f"{problem} {advice}"))
            else:
                advice = "It comes up from user-data alone; a change reaches only new machines."
                inventory.warnings.append(f"{problem} {advice}")
        return inventory

    def _variables(self, machine: Machine, ssh: SshHost | None) -> dict[str, Any]:
        variables: dict[str, Any] = {
            "slipway_cluster_name": self._cluster.name,
            "slipway_role": str(machine.group.role),
            "slipway_instance_group": machine.group.name,
            "slipway_zone": machine.zone,
            "slipway_private_address": machine.private_address,
            "slipway_public_address": machine.public_address,
            "slipway_reachable": ssh is not None,
        }
        if ssh is not None:
            # A shared connection checks no key. Named after the address, it could lead to another machine.
            connection = sha256(f"{self._cluster.name} {machine.id}".encode()).hexdigest()[:10]
            variables.update(
                ansible_connection="ssh",
                ansible_user=ssh.user,
                ansible_control_path=f"%(directory)s/{connection}-%%r",
                ansible_ssh_host_key_checking=True,
                ansible_pipelining=True,
                ansible_python_interpreter=paths.PYTHON if lacks_python(machine.group) else "/usr/bin/python3",
            )
        return variables


def _urgency(machine: Machine) -> tuple[bool, float]:
    """Workers come last. A new machine's console is the most likely to show its keys."""
    return machine.group.role == Role.NODE, -machine.launched_at


def ssh_options(settings: Settings) -> SshOptions:
    return SshOptions(settings.ssh_private_key_file, settings.ssh_proxy_command)


def ssh_hosts(
    cloud: Cloud, plan: Plan, user: str, machines: list[Machine], known: dict[str, list[str]]
) -> dict[str, SshHost]:
    """Return how SSH reaches each of these machines, with any `known` keys. The bastions must be among them."""
    if not machines:
        return {}
    logins = cloud.logins(machines)

    def host(machine: Machine, address: str, via: str = "") -> SshHost:
        return SshHost(machine.id, address, user or logins[machine.id], known.get(machine.id, []), via)

    def directly(machine: Machine) -> SshHost:
        return host(machine, machine.public_address or machine.private_address)

    if not plan.cluster.groups_of(Role.BASTION):
        return {machine.id: directly(machine) for machine in machines}
    bastions = [machine for machine in machines if machine.group.role == Role.BASTION]
    if not bastions:
        return {}
    # The jump has a name that outlives any one bastion.
    alias = jump_alias(plan.cluster.name)
    hosts = {m.id: host(m, m.private_address, alias) for m in machines if m not in bastions}
    if plan.cluster.ssh.bastion_balancer is None:
        chosen = max(bastions, key=lambda bastion: bool(known.get(bastion.id)))
        return {alias: replace(directly(chosen), alias=alias), **hosts, **{m.id: directly(m) for m in bastions}}
    address = cloud.balancer_address(plan, BASTION_BALANCER)
    if not address:
        return {}
    # The balancer picks a bastion, so any of their keys is right, and none can be reached by name.
    keys = [key for bastion in bastions for key in known.get(bastion.id, [])]
    entry = SshHost(alias, address, host(bastions[0], address).user, keys)
    if len(bastions) == 1:
        hosts[bastions[0].id] = host(bastions[0], address)
    return {alias: entry, **hosts}


def jump_alias(cluster: str) -> str:
    return f"bastion.{cluster}"
