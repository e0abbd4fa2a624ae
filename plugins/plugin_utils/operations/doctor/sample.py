"""The few machines that are probed, and how SSH reaches each."""

from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ...access.host_keys import HostKeys
from ...access.hosts import NO_HOST_KEY, ssh_hosts
from ...access.ssh import SshHost
from ...manifest.spec import Cluster, Role
from ...model.checks import why_no_ssh
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.machine import Machine

LARGEST = 16


@dataclass
class Sample:
    machines: list[Machine] = field(default_factory=list)
    # Theirs, and the bastion's.
    ssh: list[SshHost] = field(default_factory=list)
    # Why SSH is not possible, by instance id or by group.
    unreached: dict[str, str] = field(default_factory=dict)


def places(machines: list[Machine]) -> list[list[Machine]]:
    """Return the machines of each group and subnet, the newest first. Roles, then groups, take turns at the limit."""
    by_place: dict[tuple[str, str], list[Machine]] = {}
    for machine in sorted(machines, key=lambda machine: -machine.launched_at):
        by_place.setdefault((machine.group.name, machine.subnet), []).append(machine)
    by_role: dict[Role, dict[str, list[list[Machine]]]] = {}
    for place in by_place.values():
        by_role.setdefault(place[0].group.role, {}).setdefault(place[0].group.name, []).append(place)
    return _in_turn([_in_turn(list(groups.values())) for groups in by_role.values()])[:LARGEST]


def _in_turn(queues: list[list[list[Machine]]]) -> list[list[Machine]]:
    return [place for turn in zip_longest(*queues) for place in turn if place]


def take_sample(cloud: Cloud, plan: Plan, user: str) -> Sample:
    sample = Sample()
    running = [machine for machine in cloud.machines(plan) if machine.state == "running"]
    bastions = [machine for machine in running if machine.group.role == Role.BASTION]
    obstacles = {m.id: _obstacle(plan.cluster, m) for m in running if m.group.role != Role.BASTION}
    sample.unreached = {m.group.name: obstacles[m.id] for m in running if obstacles.get(m.id)}
    chosen = places([machine for machine in running if obstacles.get(machine.id) == ""])
    if not chosen:
        return sample

    keys = HostKeys(cloud)
    keys.look_for([*bastions, *(place[0] for place in chosen)])
    # The newest may be too young to have shown its key. The next one then stands in.
    stand_ins = [place[1] for place in chosen if place[0].id not in keys.known and place[1:]]
    keys.look_for(stand_ins)
    candidates = [*(place[0] for place in chosen), *stand_ins]
    hosts = ssh_hosts(cloud, plan, user, [m for m in (*bastions, *candidates) if m.id in keys.known], keys.known)
    sample.ssh = list(hosts.values())
    sample.machines = [machine for machine in candidates if machine.id in hosts]
    sample.unreached |= {machine.id: NO_HOST_KEY for machine in candidates if machine.id not in hosts}
    return sample


def _obstacle(cluster: Cluster, machine: Machine) -> str:
    """Say why there is no SSH. kOps keeps a cluster's key pair out of its manifest, so the machine's own counts too."""
    ssh = replace(cluster.ssh, key_name=cluster.ssh.key_name or machine.key_name)
    return why_no_ssh(replace(cluster, ssh=ssh), machine.group)
