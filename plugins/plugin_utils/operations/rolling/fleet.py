"""The machines as they are now: what the cloud, the API and each machine itself say of them."""

import time
from base64 import b64decode
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property, partial

from ....module_utils.common.contract.node_config import NodeConfig
from ....module_utils.common.contract.report import Report, parse_node_config
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, Object, is_ready
from ....module_utils.common.store import layout
from ...access.drain import ask_any, nodes_of
from ...access.hosts import CONSOLE_SECONDS, HostFinder, Inventory
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshAnswer, SshRunner, published_report
from ...access.vouching import vouched_for
from ...core.waiting import TimedOutError, each, wait_for
from ...manifest.spec import Group, Role
from ...provider.machine import Machine
from ...provider.restore_mark import restore_is_awaited

# How long what should already have happened is waited for, before the run goes on without it.
PATIENCE_SECONDS = 90
RETRY_SECONDS = 2
NEEDED_FIRST = (Role.BASTION, Role.CONTROL_PLANE)

# Like groups have the same config, and their machines run it. Nothing changes what this returns.
shared_config = cache(parse_node_config)


def patience(timeout: int) -> int:
    return min(PATIENCE_SECONDS, timeout)


@dataclass(frozen=True)
class ObservedMachine:
    name: str
    group: Group
    # None for a machine of the inventory's, which the cloud does not know.
    machine: Machine | None
    node: Object | None = None
    # From the machine itself if SSH has answered, else from its Node.
    report: Report | None = None
    # The node config that it reports.
    config: NodeConfig | None = None
    has_ssh: bool = False
    # Whether its report is good and can be believed, so that SSH has not asked it.
    is_spared: bool = False
    # Why SSH, which should reach it, has told nothing.
    ssh_problem: str = ""
    # The files that a role has handed it; None if that is not known.
    handed: dict[str, str] | None = None
    # Whether the cloud is still starting it, so that nothing can be said of it yet.
    is_starting: bool = False

    @property
    def in_service(self) -> bool:
        return self.report.in_service if self.report else self.node is not None

    @property
    def config_sha256(self) -> str:
        return _hex_digest(self.report) if self.report else ""

    @property
    def is_young(self) -> bool:
        return self.machine is not None and time.time() - self.machine.launched_at < CONSOLE_SECONDS

    @property
    def annotations(self) -> dict[str, str]:
        return dict((self.node or {}).get("metadata", {}).get("annotations", {}))

    @property
    def is_ready(self) -> bool:
        return is_ready(self.node or {})

    @property
    def is_well(self) -> bool:
        return self.is_ready and self.in_service and not (self.report and self.report.problems)

    @property
    def kubelet(self) -> str:
        reported = (self.node or {}).get("status", {}).get("nodeInfo", {}).get("kubeletVersion", "")
        configured = self.config.get("KubernetesVersion", "") if self.config else ""
        return str(reported or configured).lstrip("v")


class Fleet:
    def __init__(self, live: LiveCluster, outside: Mapping[str, str], *, uses_api: bool) -> None:
        """`outside` has the group of each machine of the inventory's."""
        self._live = live
        self._uses_api = uses_api and not live.settings.cloud_only
        self._outside = self._groups_of(outside)
        self._answers: dict[str, SshAnswer | str] = {}
        # The machines that need no visit.
        self._spared: set[str] = set()
        # Those that are visited however good their report is.
        self._doubted: set[str] = set()
        # Whether the run is to change machines, and so must know beforehand whether SSH reaches them.
        self.prepares_changes = False
        self._configs: dict[str, NodeConfig | None] = {}
        # As the last look has found them. There are no nodes until the API has answered.
        self.inventory = Inventory()
        self.last_observed: list[ObservedMachine] = []
        self.nodes: dict[str, Object] | None = None

    @cached_property
    def _finder(self) -> HostFinder:
        return self._live.host_finder()

    def clients(self) -> list[Kube]:
        """Return new API clients, since the API's address can change within a round."""
        return self._live.new_admin().clients(timedelta(days=1))

    def observe(self, wanted: Mapping[str, str] | None = None) -> list[ObservedMachine]:
        """Return every machine. One whose Node does not vouch for it is asked by SSH, but once only, until `forget`.

        `wanted` has the fingerprint of each group's config. Without it, every machine is asked.
        """
        if self._live.settings.cloud_only:
            return [ObservedMachine(machine.id, machine.group, machine) for machine in self._live.machines()]
        machines = self._finder.list_machines()
        self.nodes = self._read_nodes() if machines else None
        vouched = self._vouched_for(machines) if wanted else set()
        current = {m.id for m in machines if m.id in vouched and self._runs(m) == (wanted or {}).get(m.group.name)}
        self._spared = current if self.prepares_changes else vouched
        # A console forgets its keys in time, so a run that can store them reads a few that it does not need.
        self._finder.unneeded = current - self._finder.next_to_pin(current) if self.prepares_changes else current
        booting = {machine.id for machine in self._finder.read_keys()}
        self.inventory = self._finder.inventory_as_it_is()
        ssh = SshRunner(self.inventory)
        nodes = [machine for machine in machines if machine.group.role != Role.BASTION]
        nodes = [machine for machine in nodes if machine.id not in self._spared]
        unasked = [machine.id for machine in nodes if ssh.reaches(machine.id) and machine.id not in self._answers]
        self._answers.update(zip(unasked, each(partial(_ask, ssh), unasked), strict=True))
        lacks_bastion = self._lacks_bastion(machines, booting)
        of_cloud = [self._of_cloud(machine, machine.id in booting, lacks_bastion) for machine in machines]
        self.last_observed = of_cloud + [self._of_inventory(name, group) for name, group in self._outside.items()]
        return self.last_observed

    def pin_keys(self, *, of_all: bool = False) -> None:
        """Store the host keys that have been read. `of_all` first reads those that the looks have done without."""
        if self._live.settings.cloud_only:
            return
        if of_all and self._finder.unneeded:
            self._finder.unneeded = ()
            self._finder.read_keys()
            self.inventory = self._finder.inventory_as_it_is()
        self._finder.pin()

    def doubt(self, names: Collection[str]) -> bool:
        """Have later looks visit these machines. Return whether the last one has spared any."""
        self._doubted.update(names)
        return not self._spared.isdisjoint(names)

    def forget(self, names: Collection[str]) -> None:
        self._answers = {name: answer for name, answer in self._answers.items() if name not in names}

    def fingerprints(self) -> dict[str, str]:
        """Return the config that each machine says that it runs."""
        return {
            observed.name: observed.report.runs if observed.report else ""
            for observed in self.observe()
            if observed.report or not observed.machine
        }

    def await_machines(self, roles: Collection[Role], seconds: float, *, with_stuck: bool = False) -> bool:
        """Wait for those that the cloud is starting, but not for ever. Return whether there were any."""
        if self._live.settings.cloud_only:
            return False
        waited = self._wait(lambda: self._finder.lacking(roles, with_stuck=with_stuck), seconds)
        self._finder.pin(can_wait=self._spared)
        if waited:
            self.forget(list(self._answers))
        return waited

    def await_control_plane(self) -> None:
        """Wait for the bastions and the control plane. In a running cluster, a missing one is not waited for long."""
        if self._live.settings.cloud_only:
            return
        if not self._finder.lacking(NEEDED_FIRST):
            self._finder.pin(can_wait=self._spared)
        elif self._live.cloud.store.get(layout.etcd_cluster("main")) is None or restore_is_awaited(self._live.cloud):
            self.await_machines(NEEDED_FIRST, self._live.timeout, with_stuck=True)
        else:
            self.await_machines(NEEDED_FIRST, patience(self._live.timeout))

    def await_first_boots(self, wanted: Mapping[str, str]) -> bool:
        """Let a new control-plane node finish with its first config, so that it has one to go back to."""

        def busy() -> list[str]:
            starting = [observed for observed in self.observe(wanted) if _starts_with_old_config(observed, wanted)]
            self.forget([observed.name for observed in starting])
            return [f"{observed.name} ({observed.group.name}) is starting" for observed in starting]

        is_any = any(_starts_with_old_config(observed, wanted) for observed in self.last_observed)
        return is_any and self._wait(busy, patience(self._live.timeout))

    def _wait(self, outstanding: Callable[[], list[str]], seconds: float) -> bool:
        """Return whether there was anything to wait for."""
        if not outstanding():
            return False
        with suppress(TimedOutError):
            wait_for("the machines", outstanding, seconds, self._live.say)
        return True

    def _lacks_bastion(self, machines: list[Machine], booting: Collection[str]) -> bool:
        bastions = [machine for machine in machines if machine.group.role == Role.BASTION]
        is_wanted = any(group.min_size for group in self._live.cluster.groups_of(Role.BASTION))
        return is_wanted and all(machine.state != "running" or machine.id in booting for machine in bastions)

    def _read_nodes(self) -> dict[str, Object] | None:
        with suppress(SlipwayError):
            return ask_any(self.clients(), nodes_of) if self._uses_api else None
        return None

    def _vouched_for(self, machines: list[Machine]) -> set[str]:
        if not self.nodes:
            return set()
        unasked = self.nodes.keys() - self._answers.keys() - self._doubted
        nodes = {name: self.nodes[name] for name in unasked}
        with suppress(SlipwayError):
            return ask_any(self.clients(), lambda kube: vouched_for(kube, self._live.cluster, machines, nodes))
        return set()

    def _runs(self, machine: Machine) -> str:
        report = published_report((self.nodes or {}).get(machine.id))
        return report.runs if report else ""

    def _of_cloud(self, machine: Machine, is_booting: bool, lacks_bastion: bool) -> ObservedMachine:
        node = (self.nodes or {}).get(machine.id)
        answer = self._answers.get(machine.id, "")
        # Such a machine must not pass for one that only a successor can bring up to date.
        if lacks_bastion and machine.id in self.inventory.hosts and self._finder.is_for_roles(machine):
            answer = "no bastion is running"
        report = answer.report if isinstance(answer, SshAnswer) else published_report(node)
        is_spared = machine.id in self._spared
        is_unread = machine.id in self._finder.unneeded and self._finder.is_for_roles(machine)
        is_reachable = is_unread or SshRunner(self.inventory).reaches(machine.id)
        return ObservedMachine(
            name=machine.id,
            group=machine.group,
            machine=machine,
            node=node,
            report=report,
            config=self._config(machine.group, report),
            has_ssh=bool(answer) or (is_spared and is_reachable),
            is_spared=is_spared,
            ssh_problem="" if isinstance(answer, SshAnswer) else answer,
            handed=answer.handed if isinstance(answer, SshAnswer) else None,
            is_starting=is_booting or machine.state == "pending",
        )

    def _of_inventory(self, name: str, group: Group) -> ObservedMachine:
        node = (self.nodes or {}).get(name)
        # One that has been wiped leaves its Node behind, report and all.
        report = published_report(node) if is_ready(node or {}) else None
        return ObservedMachine(name, group, None, node, report, self._config(group, report), has_ssh=True)

    def _config(self, group: Group, report: Report | None) -> NodeConfig | None:
        digest = _hex_digest(report) if report else ""
        if digest and digest not in self._configs:
            text = self._live.cloud.store.get(layout.node_config(group.role, group.name, digest))
            self._configs[digest] = shared_config(text) if text else None
        return self._configs.get(digest)

    def _groups_of(self, outside: Mapping[str, str]) -> dict[str, Group]:
        groups = {group.name: group for group in self._live.cluster.groups_of(Role.NODE)}
        for name, group in outside.items():
            if group not in groups:
                raise SlipwayError(f"Set slipway_instance_group on {name} to the name of an InstanceGroup of workers.")
        return {name: groups[group] for name, group in outside.items()}


def _ask(ssh: SshRunner, name: str) -> SshAnswer | str:
    """Return the machine's answer, or why two tries have got none."""
    with suppress(SlipwayError):
        return ssh.look(name)
    time.sleep(RETRY_SECONDS)
    try:
        return ssh.look(name)
    except SlipwayError as error:
        return str(error)


def _hex_digest(report: Report) -> str:
    """Return the config's hash in hex, or nothing: a node can put anything in its annotation."""
    with suppress(ValueError):
        return b64decode(report.config_hash).hex()
    return ""


def _starts_with_old_config(observed: ObservedMachine, wanted: Mapping[str, str]) -> bool:
    report = observed.report
    if not observed.group.reads_store or report is None or report.in_service or report.state in ("done", "failed"):
        return False
    return observed.is_young and report.has not in ("", wanted[observed.group.name])


def not_running(group: str, state: str) -> str:
    return f"it is {state} ({group}). Start it, or replace it."


def unreachable(group: str, problem: str) -> str:
    return (
        f"SSH does not reach it ({group}): {problem.rstrip('.')}. Repair its sshd, or name it in slipway_replace. "
        "If SSH reaches no machine, check spec.sshAccess, slipway_ssh_private_key_file and slipway_ssh_user. "
        "With slipway_use_ssh=false, rolling_update.yml needs no key, and replaces the machines that are out of date."
    )
