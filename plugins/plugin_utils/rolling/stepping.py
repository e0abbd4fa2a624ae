"""One step, in two halves. Between them, the playbook runs the roles on the machines that the first half names."""

from __future__ import annotations

from collections.abc import Callable, Collection
from datetime import timedelta
from functools import cached_property

from ...module_utils.errors import SlipwayError
from ...module_utils.kube import Kube, is_ready
from ...module_utils.tags import OUT_OF_SERVICE
from ..cluster.admin import Admin
from ..cluster.apply import apply_plan
from ..cluster.drain import NODES, cordon, drain, uncordon, wait_on_api
from ..cluster.hosts import Discovery, Inventory
from ..cluster.migration import Progress
from ..cluster.validation import Scope, Validation
from ..manifest.findings import Findings
from ..manifest.spec import Role
from ..model.cluster_objects import NAMESPACE
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say, wait_for
from .record import Record
from .steps import Remedy, Step
from .visits import Visitor

LEASES = "/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}"
LEADERS = ("kube-controller-manager", "kube-scheduler")


class Stepper:
    def __init__(
        self, admin: Admin, plan: Plan, settings: Settings, say: Say, step: Step, excused: Collection[str]
    ) -> None:
        self._plan, self._settings, self._say, self._step, self._excused = plan, settings, say, step, excused
        self._admin, self._cloud, self._store = admin, admin.cloud, admin.cloud.store
        self._replacer = self._cloud.replacer(plan)
        self._record = Record.read(self._store)
        self._role = {group.name: group.role for group in plan.cluster.groups}[step.group]
        self._machines = self._cloud.machines(plan)
        # The autoscaler may have ended one meanwhile, and the cloud does not know those of the inventory.
        self._own = [machine for machine in self._machines if machine.id in step.machines]
        self._uses_api = self._role != Role.BASTION and not settings.cloud_only

    @cached_property
    def _clients(self) -> list[Kube]:
        return self._admin.clients(timedelta(days=1))

    def begin(self) -> tuple[Inventory, list[str]]:
        """Return the hosts as they are now, and the machines that need their role."""
        step = self._step
        if step.remedy == Remedy.RETAG:
            for machine in self._own:
                self._replacer.retag(machine)
            return Inventory(), []
        if step.guarded and self._uses_api:
            self._require_the_rest()
        if step.remedy == Remedy.SURGE:
            for machine in self._own:
                self._replacer.detach(machine)
            return self._await_successors(gone=())
        self._record.under_way = sorted({*self._record.under_way, *step.machines})
        self._record.save(self._store)
        if step.guarded and self._uses_api:
            self._take_out_of_service()
        if step.remedy != Remedy.REPLACE:
            return Inventory(), step.machines
        for machine in self._own:
            self._replacer.terminate(machine)
        return self._await_successors(gone=step.machines)

    def finish(self, machines: Collection[str]) -> None:
        """`machines` are those that `begin` returned."""
        if self._step.remedy == Remedy.RETAG:
            return
        if self._uses_api and self._step.remedy in (Remedy.UPDATE, Remedy.DRAIN_AND_UPDATE):
            self._wait_on_api("the nodes", lambda kube: [line for name in machines for line in _reopen(kube, name)])
        if self._uses_api and self._step.remedy == Remedy.REPLACE:
            self._wait_on_api("the old Nodes to go", self._delete_nodes)
        if not self._settings.cloud_only:
            returning = [machine for machine in self._machines if machine.id in machines]
            self._wait("the balancers", lambda: [line for one in returning for line in self._replacer.restore(one)])
        if self._step.guarded and self._uses_api:
            self._validate(set(self._excused) - set(machines))
        if self._step.remedy != Remedy.SURGE:
            self._record.under_way = [name for name in self._record.under_way if name not in self._step.machines]
            self._record.save(self._store)

    def _require_the_rest(self) -> None:
        self._validate(self._excused)
        others = [m.id for m in self._machines if m.group.role == Role.CONTROL_PLANE and m not in self._own]
        # With no controller manager at work, a Service would go on sending calls to an evicted pod.
        leases = {f"no {name} is at work": LEASES.format(NAMESPACE, name) for name in LEADERS}
        if self._role == Role.CONTROL_PLANE:
            # A member's kubelet writes through its own API server and its own etcd, so this takes no SSH.
            leases |= {f"{name} writes nothing to etcd": LEASES.format("kube-node-lease", name) for name in others}
        first_seen: dict[str, str] = {}

        def unrenewed(kube: Kube) -> list[str]:
            found = {problem: lease for problem, path in leases.items() if (lease := kube.get(path))}
            versions = {problem: lease["metadata"]["resourceVersion"] for problem, lease in found.items()}
            return [problem for problem, now in versions.items() if first_seen.setdefault(problem, now) == now]

        self._wait_on_api("signs of life", unrenewed)
        if self._role == Role.CONTROL_PLANE:
            asked, cluster = [name for name in others if self._has_ssh(name)], self._plan.cluster
            goal = f"etcd to have a quorum without {', '.join(self._step.machines)}"
            self._wait(goal, lambda: [line for name in asked for line in self._visitor.etcd_problems(name, cluster)])

    def _take_out_of_service(self) -> None:
        step, has_peers = self._step, len(self._plan.cluster.members) > 1
        drains = step.remedy != Remedy.UPDATE
        # The controller keeps a machine that only serves the API in the balancer until it is cordoned.
        if drains or self._role == Role.API_SERVER:
            self._wait_on_api("the cordon", self._cordon)
        if has_peers if self._role == Role.CONTROL_PLANE else drains or self._role == Role.API_SERVER:
            self._wait("the balancers", lambda: [line for one in self._own for line in self._replacer.withdraw(one)])
        if drains:
            drain(self._clients, step.machines, self._settings.timeout, self._say)
        if step.remedy == Remedy.REPLACE and self._role != Role.NODE and (has_peers or self._role == Role.API_SERVER):
            for name in filter(self._has_ssh, step.machines):
                try:
                    self._visitor.stop_serving(name)
                except SlipwayError as error:
                    self._say(f"{name} could not be stopped gently, and is ended as it is: {error}")

    def _cordon(self, kube: Kube) -> list[str]:
        for name in self._step.machines:
            cordon(kube, name)
        return []

    def _delete_nodes(self, kube: Kube) -> list[str]:
        """The controller would too, but only at its next look at the cloud."""
        for path in (f"{NODES}/{name}" for name in self._step.machines):
            if kube.get(path):
                kube.send("DELETE", path)
        return []

    def _await_successors(self, gone: Collection[str]) -> tuple[Inventory, list[str]]:
        known = {machine.id for machine in self._machines}

        def leaving() -> list[str]:
            return [
                f"{machine.id} is still there" for machine in self._cloud.machines(self._plan) if machine.id in gone
            ]

        def lacking() -> list[str]:
            self._machines = self._cloud.machines(self._plan)
            detached = self._replacer.detached(self._machines)
            surging = self._step.machines if self._step.remedy == Remedy.SURGE else ()
            counted = [machine for machine in self._machines if machine.id not in {*detached, *surging}]
            return self._cloud.shortfalls(self._plan, counted)

        self._wait("the old machines to end", leaving)
        if not self._replacer.has_scaling_groups:
            apply_plan(
                self._plan, self._settings, Findings(), check=False, say=self._say, progress=Progress("open", {})
            )
        self._wait("the new machines", lacking)
        new = [m.id for m in self._machines if m.id not in known and m.group.name == self._step.group]
        if self._settings.cloud_only:
            return Inventory(), new
        discovery = Discovery(self._plan, self._settings)
        discovery.wait(self._say)
        return discovery.inventory(), new

    @cached_property
    def _inventory(self) -> Inventory:
        discovery = Discovery(self._plan, self._settings)
        discovery.look()
        return discovery.inventory()

    @property
    def _visitor(self) -> Visitor:
        return Visitor(self._inventory.ssh_config)

    def _has_ssh(self, name: str) -> bool:
        return bool(self._inventory.hosts.get(name, {}).get("slipway_reachable"))

    def _validate(self, excused: Collection[str]) -> None:
        # An add-on that is new in the manifest comes only with the first member's step.
        Validation(self._admin, self._plan, self._settings.timeout, Scope(excused, addons=False)).wait(self._say)

    def _wait(self, goal: str, outstanding: Callable[[], list[str]]) -> None:
        wait_for(goal, outstanding, self._settings.timeout, self._say)

    def _wait_on_api(self, goal: str, outstanding: Callable[[Kube], list[str]]) -> None:
        wait_on_api(goal, self._clients, outstanding, self._settings.timeout, self._say)


def _reopen(kube: Kube, name: str) -> list[str]:
    node = kube.get(f"{NODES}/{name}")
    if node and OUT_OF_SERVICE in node["metadata"].get("labels", {}):
        if not is_ready(node):
            return [f"{name} is not Ready"]
        uncordon(kube, node)
    return []
