"""A round applies the manifest as far as is safe, and lists the steps that this leaves. The last round has none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from ...module_utils.errors import SlipwayError
from ...module_utils.kube import Kube, Object
from ..clouds import Machine
from ..cluster.admin import Admin
from ..cluster.apply import Outcome, apply_plan
from ..cluster.drain import NODES, ask_any, wait_on_api
from ..cluster.hosts import Discovery, Inventory
from ..cluster.migration import Progress
from ..cluster.state import read_cluster_record
from ..cluster.upgrade import KUBERNETES_FIELD, Reach, Versions, numbers, refusals, series
from ..cluster.validation import Scope, Validation
from ..etcd.backup import take_backup
from ..etcd.records import awaits_restore
from ..manifest.findings import Findings
from ..manifest.spec import Role
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say, each
from .outdated import Seen, judge
from .record import Record
from .steps import Outdated, Remedy, Step, is_spared, order_steps
from .visits import Visitor

EVERY_MACHINE = "all"
SCHEDULED = {"key": "kops.k8s.io/scheduled-for-update", "effect": "PreferNoSchedule"}
# How many minor versions a kubelet may be behind the API servers, which was one less before 1.28.
MOST_SKEW = 3


@dataclass(frozen=True)
class Round:
    outcome: Outcome
    changed: bool
    inventory: Inventory
    outdated: list[Outdated]
    steps: list[Step]


class Planner:
    def __init__(
        self, admin: Admin, plan: Plan, settings: Settings, findings: Findings, say: Say, outside: Mapping[str, str]
    ) -> None:
        """`outside` has the group of each machine of the inventory's."""
        self._plan, self._settings, self._findings, self._say, self._outside = plan, settings, findings, say, outside
        self._admin, self._cloud, self._store = admin, admin.cloud, admin.cloud.store
        if awaits_restore(self._store):
            raise SlipwayError(f"{plan.cluster.name} has no data, and its members wait. Run etcd_restore.yml first.")
        self._replacer = self._cloud.replacer(plan)
        self._record = Record.read(self._store)
        self._running = Versions.recorded(read_cluster_record(self._store, plan.cluster.name) or {})
        self._wanted = Versions.of(plan.cluster.software)
        self._changed = False
        # None until the API has answered.
        self._nodes: dict[str, Object] | None = None

    @cached_property
    def _clients(self) -> list[Kube]:
        return self._admin.clients(timedelta(days=1))

    def preview(self) -> Round:
        """Compare every machine with the end state."""
        self._take_request()
        found = self._look(self._apply(Reach.EVERYTHING, check=True), check=True)
        if self._starts_upgrade():
            self._say(f"{self._upgrade()}: a snapshot of etcd, then every API server, and only then the kubelets.")
        if self._nodes is None and not self._settings.cloud_only:
            self._findings.warning("no-api", "", "The API does not answer, so nothing that Nodes tell is shown.")
        return found

    def next_round(self, *, is_first: bool) -> Round:
        if is_first:
            self._take_request()
        if self._starts_upgrade():
            self._prepare_upgrade()
        found = self._look(self._apply(Reach.API_SERVERS, check=False), check=False)
        if found.outcome.plan.cluster.software.api_server and not found.steps:
            if behind := [one.name for one in found.outdated if one.group.reads_store]:
                message = (
                    f"The kubelets stay at {self._running.nodes} until {', '.join(behind)} are up to date, which "
                    "drainAndTerminate or slipway_only_groups rules out. Allow it, and run again."
                )
                raise SlipwayError(message)
            self._validate(found.outdated)
            self._say(f"Every API server runs {self._wanted.api_servers}; the kubelets follow.")
            found = self._look(self._apply(Reach.EVERYTHING, check=False), check=False)
        self._changed |= bool(self._replacer.discard_spares())
        self._mark_nodes(found.outdated)
        self._forget(found)
        return Round(found.outcome, self._changed, found.inventory, found.outdated, found.steps)

    def _forget(self, found: Round) -> None:
        """Keep only what a later round or run still needs."""
        record, left = self._record, {machine.name for machine in found.outdated}
        record.requested = [name for name in record.requested if name in left]
        record.under_way = [name for name in record.under_way if name in left]
        if not found.steps and not record.requested:
            record.request = []
        record.save(self._store)

    def _apply(self, reach: Reach, *, check: bool) -> Outcome:
        """A change of the ways in goes no further here: site.yml takes it through its stages."""
        plan, settings, findings, say = self._plan, self._settings, self._findings, self._say
        outcome = apply_plan(plan, settings, findings, check=check, say=say, progress=Progress("open"), reach=reach)
        self._changed |= bool(outcome.changes)
        if outcome.stages:
            self._findings.warning(
                "unfinished-change", "spec.api", "The ways in or the members change. Run site.yml to finish that."
            )
        return outcome

    def _take_request(self) -> None:
        """The same request again resumes, so that the machines which are new by now are left alone."""
        groups = [group.name for group in self._plan.cluster.groups]
        if unknown := set(self._settings.only_groups) - set(groups):
            raise SlipwayError(f"slipway_only_groups names {min(unknown)}. The groups are {', '.join(groups)}.")
        request = sorted(self._settings.replace)
        if not request or request == self._record.request:
            return
        names = {m.id: {m.id, m.group.name, EVERY_MACHINE} for m in self._cloud.machines(self._plan)}
        if unknown := set(request) - {EVERY_MACHINE, *groups, *names}:
            raise SlipwayError(
                f"slipway_replace names {min(unknown)}, which is no machine of this cluster. Name a machine, a group "
                f"({', '.join(groups)}), or {EVERY_MACHINE}."
            )
        self._record.request = request
        self._record.requested = [machine for machine, known_as in names.items() if known_as & set(request)]

    def _starts_upgrade(self) -> bool:
        running, wanted = self._running, self._wanted
        rises = numbers(wanted.api_servers) > numbers(running.api_servers) or wanted.etcd != running.etcd
        return rises and not refusals(running, wanted)

    def _upgrade(self) -> str:
        running, wanted = self._running, self._wanted
        moves = {"Kubernetes": (running.api_servers, wanted.api_servers), "etcd": (running.etcd, wanted.etcd)}
        return " and ".join(f"{name} goes from {old} to {new}" for name, (old, new) in moves.items() if old != new)

    def _prepare_upgrade(self) -> None:
        """There is no way back once an API server's config names the new version, so all else comes first."""
        self._apply(Reach.API_SERVERS, check=True)
        if self._settings.cloud_only:
            message = "slipway_cloud_only is set, so etcd is not backed up first, and no API server is seen to work."
            self._findings.warning("no-backup", KUBERNETES_FIELD, message)
            return
        # A group that is new in the manifest has no machines yet.
        self._validate([], with_sizes=False)
        minor = series(self._wanted.api_servers)[1]
        oldest = (1, minor - (MOST_SKEW if minor >= 28 else MOST_SKEW - 1))
        kubelets = {name: node["status"]["nodeInfo"]["kubeletVersion"] for name, node in self._read_nodes().items()}
        if behind := [f"{name} ({version})" for name, version in kubelets.items() if () < series(version) < oldest]:
            raise SlipwayError(
                f"API servers at {self._wanted.api_servers} would be too new for the kubelet of {', '.join(behind)}. "
                f"Put {KUBERNETES_FIELD} back to {self._running.nodes}, and bring them up to date first."
            )
        self._say(f"{self._upgrade()}. First comes a snapshot of etcd.")
        try:
            take_backup(self._plan, self._settings, self._say)
        except SlipwayError as error:
            raise SlipwayError(f"The upgrade has not begun, since there is no snapshot of etcd: {error}") from None

    def _validate(self, outdated: list[Outdated], *, with_sizes: bool = True) -> None:
        if not self._settings.cloud_only:
            scope = Scope(excused_of(outdated), addons=False, sizes=with_sizes)
            Validation(self._admin, self._plan, self._settings.timeout, scope).wait(self._say)

    def _read_nodes(self) -> dict[str, Object]:
        return ask_any(self._clients, _nodes_of)

    def _look(self, outcome: Outcome, *, check: bool) -> Round:
        inventory = self._discover(check)
        machines = self._cloud.machines(self._plan)
        seen = self._see(outcome, machines, inventory, patient=not check)
        version = outcome.plan.cluster.software.kubernetes
        judged = (judge(one, outcome.nodes.get(one.group.name), version, self._record) for one in seen)
        outdated = [machine for machine in judged if machine]
        only = self._settings.only_groups
        due = [machine for machine in outdated if not only or machine.group.name in only]
        if outcome.plan.cluster.software.api_server:
            # The workers' turn would come twice.
            due = [machine for machine in due if machine.group.role != Role.NODE or machine.is_down]
        self._check_replaceable(due)
        sizes = Counter(one.group.name for one in seen if one.drift and not one.is_detached)
        can_surge = self._replacer.has_scaling_groups and not self._settings.cloud_only
        return Round(outcome, self._changed, inventory, outdated, order_steps(due, sizes, can_surge=can_surge))

    def _discover(self, check: bool) -> Inventory:
        if self._settings.cloud_only:
            return Inventory()
        discovery = Discovery(self._plan, self._settings)
        if check:
            discovery.look()
        else:
            discovery.wait(self._say)
        return discovery.inventory()

    def _see(self, outcome: Outcome, machines: list[Machine], inventory: Inventory, *, patient: bool) -> list[Seen]:
        drift = self._cloud.replacer(outcome.plan).drift(machines, outcome.values, outcome.user_data)
        detached, visitor = self._replacer.detached(machines), Visitor(inventory.ssh_config)

        def visit(machine: Machine) -> Seen:
            has_ssh = inventory.hosts.get(machine.id, {}).get("slipway_reachable", False)
            installed, problem = None, ""
            try:
                installed = visitor.installed(machine.id) if has_ssh and machine.group.role != Role.BASTION else None
            except SlipwayError as error:
                problem = str(error)
            is_detached = machine.id in detached
            return Seen(machine.id, machine.group, drift[machine.id], is_detached, None, has_ssh, installed, problem)

        seen = each(visit, machines) + self._inventory_machines()
        # A member on which nodeup has not finished may be what the API lacks.
        self._ask_api(patient and all(one.installed.is_done for one in seen if one.installed and one.group.reads_store))
        return [replace(one, node=(self._nodes or {}).get(one.name)) for one in seen]

    def _inventory_machines(self) -> list[Seen]:
        groups = {group.name: group for group in self._plan.cluster.groups_of(Role.NODE)}
        for name, group in self._outside.items():
            if group not in groups:
                raise SlipwayError(f"Set slipway_instance_group on {name} to the name of an InstanceGroup of workers.")
        return [Seen(name, groups[group], None, has_ssh=True) for name, group in self._outside.items()]

    def _ask_api(self, patient: bool) -> None:
        def read(kube: Kube) -> list[str]:
            self._nodes = _nodes_of(kube)
            return []

        if self._settings.cloud_only:
            return
        try:
            wait_on_api("the API", self._clients, read, self._settings.timeout if patient else 0, self._say)
        except SlipwayError as error:
            if patient:
                advice = "site.yml mends members by SSH; slipway_cloud_only replaces machines without asking the API."
                raise SlipwayError(f"{error}\n{advice}") from None

    def _check_replaceable(self, due: list[Outdated]) -> None:
        for group in {
            machine.group.name: machine.group for machine in due if machine.remedy == Remedy.REPLACE
        }.values():
            if "Launch" in group.scaling.suspended:
                raise SlipwayError(
                    f"Machines of {group.name} need replacing, and its suspendProcesses has Launch, so none would "
                    "follow. Remove that, or leave the group out with slipway_only_groups."
                )
        for name in sorted({machine.group.name for machine in due if is_spared(machine)}):
            message = "drainAndTerminate is false, so this group's old machines are left for you to drain and end."
            self._findings.warning("not-replaced", name, message)
        members = len(self._plan.cluster.members)
        if members < 3 and any(one.group.role == Role.CONTROL_PLANE and one.remedy != Remedy.RETAG for one in due):
            message = "With fewer than three members, the API is away while one is replaced or restarts its server."
            self._findings.warning("api-outage", "spec.etcdClusters", message)

    def _mark_nodes(self, outdated: list[Outdated]) -> None:
        """So that an evicted pod goes to a node that will stay."""
        leaving = {one.name for one in outdated if one.remedy == Remedy.REPLACE and one.group.role == Role.NODE}
        names = [
            name
            for name, node in (self._nodes or {}).items()
            if (SCHEDULED in node["spec"].get("taints", [])) != (name in leaving)
        ]

        def mark(kube: Kube) -> list[str]:
            for node in filter(None, (kube.get(f"{NODES}/{name}") for name in names)):
                name, version = node["metadata"]["name"], node["metadata"]["resourceVersion"]
                taints = [taint for taint in node["spec"].get("taints", []) if taint != SCHEDULED]
                taints += [SCHEDULED] * (name in leaving)
                kube.patch(f"{NODES}/{name}", {"metadata": {"resourceVersion": version}, "spec": {"taints": taints}})
            return []

        if names:
            wait_on_api("the nodes' taints", self._clients, mark, self._settings.timeout, self._say)


def excused_of(outdated: list[Outdated]) -> list[str]:
    """A machine that is unwell and about to be mended must not hold up its own cure."""
    return [machine.name for machine in outdated if not machine.is_sound]


def _nodes_of(kube: Kube) -> dict[str, Object]:
    return {node["metadata"]["name"]: node for node in kube.items(NODES)}
