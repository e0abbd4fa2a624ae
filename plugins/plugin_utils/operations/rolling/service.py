"""Taking machines out of service, and putting them back.

A method that returns lines tries once, and says what is still awaited. The others wait.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, is_ready
from ....module_utils.common.tags import OUT_OF_SERVICE
from ...access.drain import NODES, ask_any, cordon, drain, evict_from, uncordon, wait_on_api
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.waiting import each
from ...manifest.spec import Group, Role
from ...provider.machine import Machine
from ...provider.replacer import Replacer


@dataclass
class Service:
    live: LiveCluster
    clients: list[Kube]

    @cached_property
    def replacer(self) -> Replacer:
        return self.live.replacer

    def has_stand_in(self, group: Group) -> bool:
        """Return whether its machines serve the API, and others go on doing so while one is away."""
        has_peers = group.role == Role.CONTROL_PLANE and len(self.live.cluster.control_plane) > 1
        return has_peers or group.role == Role.API_SERVER

    def withdraw(self, machine: Machine) -> list[str]:
        return self.replacer.withdraw(machine) if machine.state == "running" else []

    def restore(self, machine: Machine) -> list[str]:
        return self.replacer.restore(machine) if machine.state == "running" else []

    def evict(self, names: Collection[str], leaving: Collection[str]) -> list[str]:
        try:
            return ask_any(self.clients, partial(evict_from, names, leaving))
        except SlipwayError as error:
            return [str(error)]

    def drain(self, names: Collection[str]) -> None:
        drain(self.clients, names, self.live.timeout, self.live.say)

    def end(self, machines: list[Machine], ssh: SshRunner | None, *, for_good: bool = False) -> None:
        """With `ssh`, an API server first finishes its calls, and etcd hands over its leadership."""
        if ssh:
            self.stop_serving([machine.id for machine in machines if self.has_stand_in(machine.group)], ssh)
        for machine in machines:
            if for_good:
                self.replacer.remove(machine)
            else:
                self.replacer.terminate(machine)

    def lingering(self, ended: list[Machine], present: Collection[str]) -> list[str]:
        held = self.replacer.release(ended)
        return held or [f"{machine.id} is still there" for machine in ended if machine.id in present]

    def cordon(self, names: Collection[str]) -> None:
        def attempt(kube: Kube, name: str) -> None:
            cordon(kube, name)

        self._on_nodes("the cordon", names, attempt)

    def uncordon(self, names: Collection[str]) -> None:
        def attempt(kube: Kube, name: str) -> list[str]:
            node = kube.get(f"{NODES}/{name}")
            if node and OUT_OF_SERVICE in node["metadata"].get("labels", {}):
                if not is_ready(node):
                    return [f"{name} is not Ready"]
                uncordon(kube, node)
            return []

        self._on_nodes("the nodes", names, attempt)

    def delete_nodes(self, names: Collection[str]) -> None:
        """The controller would too, but only at its next look at the cloud."""

        def attempt(kube: Kube, name: str) -> None:
            if kube.get(f"{NODES}/{name}"):
                kube.send("DELETE", f"{NODES}/{name}")

        self._on_nodes("the old Nodes to go", names, attempt)

    def leave_balancers(self, names: Collection[str]) -> None:
        self._on_machines(names, self.withdraw)

    def enter_balancers(self, names: Collection[str]) -> None:
        self._on_machines(names, self.restore)

    def stop_serving(self, names: Collection[str], ssh: SshRunner, *, keeps_vote: bool = False) -> None:
        stop = ssh.stop_api_server if keeps_vote else ssh.stop_serving
        for name in filter(ssh.reaches, names):
            try:
                stop(name)
            except SlipwayError as error:
                self.live.say(f"{name} could not be stopped gently, and is ended as it is: {error}")

    def wait(self, goal: str, outstanding: Callable[[Kube], list[str] | None]) -> None:
        wait_on_api(goal, self.clients, outstanding, self.live.timeout, self.live.say)

    def _on_nodes(self, goal: str, names: Collection[str], attempt: Callable[[Kube, str], list[str] | None]) -> None:
        def outstanding(kube: Kube) -> list[str]:
            return [line for lines in each(partial(attempt, kube), names) for line in lines or ()]

        if names:
            self.wait(goal, outstanding)

    def _on_machines(self, names: Collection[str], attempt: Callable[[Machine], list[str]]) -> None:
        """One that dies meanwhile is not waited for, and the cloud does not know those of the inventory."""

        def outstanding() -> list[str]:
            return [line for machine in self.live.machines() if machine.id in names for line in attempt(machine)]

        if names:
            self.live.wait("the balancers", outstanding)
