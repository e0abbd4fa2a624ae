"""A step whose machines go together, in two halves. Between them, the playbook runs the roles that the first names."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube
from ...access.drain import ask_any, wait_on_api
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.waiting import TimedOutError, wait_for
from ...manifest.spec import Role
from ...provider.machine import Machine
from ...state.roll_record import RollRecord
from ..validate.health import THE_API
from .evicted import owners_on, unplaced
from .fleet import patience
from .gates import Gates, UnhealthyError
from .notes import Notes
from .quorum import Poll, is_without_quorum, objections
from .service import Service
from .steps import Remedy, Step
from .successors import NoLaunchError, await_ssh, await_successors, successors_among
from .undoing import NONE_REPLACED, Undoer

IN_PLACE = (Remedy.UPDATE, Remedy.DRAIN_AND_UPDATE)
# A control-plane node that SSH does not reach takes this long to be seen writing.
LEASE_SECONDS = 15
# By machine, the result of a role that has failed: its `msg`, and the `outcome` if nodeup was started.
Failures = Mapping[str, Mapping[str, Any]]


@dataclass
class Begun:
    # Those of the step's machines that have their turn, their successors, and whichever now need their role.
    taken: list[str] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)
    due: list[str] = field(default_factory=list)
    # Whether the role is to wait for nodeup.
    waits: bool = True
    # The subjects of the health verdict that were well, and the machines that can be expected to start a pod.
    well: list[str] = field(default_factory=list)
    probed: list[str] = field(default_factory=list)
    is_cordoned: bool = False
    is_withdrawn: bool = False


class Stepper:
    def __init__(self, live: LiveCluster, step: Step, notes: Notes, *, uses_api: bool = True) -> None:
        self._live = live
        self._step = step
        self._notes = notes
        self._record = RollRecord.read(live.cloud.store)
        self._group = {group.name: group for group in live.cluster.groups}[step.group]
        self._uses_api = uses_api and self._group.role != Role.BASTION and not live.settings.cloud_only
        self._is_gated = step.guarded and self._uses_api
        self._undoer = Undoer(live, notes, self._group)

    @cached_property
    def _clients(self) -> list[Kube]:
        return self._live.admin.clients(timedelta(days=1)) if self._uses_api else []

    @cached_property
    def _ssh(self) -> SshRunner:
        return self._live.ssh()

    @cached_property
    def _service(self) -> Service:
        return Service(self._live, self._clients)

    @cached_property
    def _gates(self) -> Gates:
        return Gates(self._live, self._clients, self._ssh, self._notes)

    def begin(self) -> Begun:
        """Wait until the cluster can spare the machines, and take them out of service."""
        machines = self._live.machines()
        begun = Begun(self._takeable(machines))
        taken = [machine for machine in machines if machine.id in begun.taken]
        if self._step.remedy == Remedy.RETAG:
            for machine in taken:
                self._live.replacer.retag(machine)
            begun = Begun()
        elif begun.taken and self._keeps_quorum(begun):
            self._gate_before(begun)
            self._carry_out(begun, taken, known={machine.id for machine in machines})
        else:
            begun = Begun()
        self._notes.begun = asdict(begun)
        return begun

    def finish(self, failures: Failures) -> None:
        """Put the machines into service, and judge the cluster's health. A change that has failed is undone."""
        begun = Begun(**self._notes.begun or {})
        self._notes.begun = None
        failed = {name: failures[name] for name in begun.due if failures.get(name)}
        if not begun.waits:
            self._notes.left.update({name: failure["msg"] for name, failure in failed.items()})
        elif begun.taken and self._step.remedy in IN_PLACE:
            self._finish_in_place(begun, failed)
        elif begun.taken:
            self._finish_replacing(begun, failed)

    def _takeable(self, machines: list[Machine]) -> list[str]:
        step = self._step
        notes = self._notes
        if step.group in notes.left and step.remedy == Remedy.REPLACE:
            return []
        names = [name for name in step.machines if name not in notes.left]
        if step.remedy in IN_PLACE:
            names = self._still_running(names, machines)
        else:
            names = [machine.id for machine in machines if machine.id in names]
        # The machine that was to try the change may have been passed over. The next round has the rest.
        is_tried = notes.keys.get(step.group) in notes.done.values()
        return names[:1] if step.remedy == Remedy.UPDATE and step.guarded and not is_tried else names

    def _still_running(self, names: Collection[str], machines: list[Machine] | None = None) -> list[str]:
        """Return those that still run. The run goes on without the others."""
        states = {machine.id: machine.state for machine in machines or self._live.machines()}
        running = []
        for name in names:
            state = states.get(name, "gone")
            if state == "running" or not self._notes.before_of(name).is_in_cloud:
                running.append(name)
            else:
                self._notes.left[name] = f"it is {state} ({self._step.group}). The next run sees to any successor."
        return running

    def _keeps_quorum(self, begun: Begun) -> bool:
        cluster = self._live.cluster
        if self._group.role != Role.CONTROL_PLANE or len(cluster.control_plane) == 1 or self._live.settings.cloud_only:
            return True
        (name,) = begun.taken
        poll = Poll(cluster, self._ssh, self._clients)
        only_starts = self._step.remedy == Remedy.UPDATE and not self._notes.before_of(name).disturbs
        reasons: list[str] = []

        def outstanding() -> list[str]:
            machines = self._live.machines()
            votes = poll.votes([machine for machine in machines if machine.group.role == Role.CONTROL_PLANE], name)
            # nodeup finishes only with a quorum, which may take the nodes that come next.
            begun.waits = not (self._step.has_followers and is_without_quorum(cluster, votes))
            reasons[:] = [] if only_starts else objections(cluster, votes, name)
            return reasons.copy()

        seconds = LEASE_SECONDS if self._notes.has_waited_for_quorum else patience(self._live.timeout)
        with suppress(TimedOutError):
            wait_for(f"etcd to have a quorum without {name}", outstanding, seconds, self._live.say)
        if reasons:
            why = "; ".join(reasons)
            self._notes.left[name] = f"it is not touched ({self._step.group}), as etcd would lose its quorum: {why}"
            self._notes.has_waited_for_quorum = True
        return not reasons

    def _gate_before(self, begun: Begun) -> None:
        if self._is_gated and self._step.remedy == Remedy.UPDATE:
            begun.well = self._gates.what_is_well(self._group)
            begun.probed = sorted(set(begun.taken) - set(self._gates.under_pressure(begun.taken)))
        elif self._is_gated:
            self._gates.require_health()
            self._gates.require_leaders()

    def _carry_out(self, begun: Begun, taken: list[Machine], known: set[str]) -> None:
        remedy = self._step.remedy
        service = self._service
        if remedy == Remedy.REPLACE:
            service.replacer.require_quota(taken)
        owners: set[str] = set()
        if self._group.node_pool and self._uses_api and remedy == Remedy.REPLACE:
            owners = ask_any(self._clients, partial(owners_on, nodes=begun.taken))
        if self._step.guarded:
            self._take_out_of_service(begun)
        elif remedy == Remedy.UPDATE:
            # A change that has passed no gate stays under way, so that the next round takes it through one.
            befores = {name: self._notes.before_of(name) for name in begun.taken}
            self._note_under_way([name for name, before in befores.items() if before.runs and before.disturbs])
        if remedy in IN_PLACE:
            begun.due = begun.taken if self._step.guarded else self._once_reachable(begun.taken)
            return
        is_gentle = self._step.guarded and not self._live.settings.cloud_only and self._group.reads_store
        service.end(taken, self._ssh if is_gentle else None, for_good=remedy == Remedy.REMOVE)

        def lingering() -> list[str]:
            return service.lingering(taken, [machine.id for machine in self._live.machines()])

        self._live.wait("the old machines to end", lingering)
        if owners:
            placed = partial(unplaced, owners=owners)
            wait_on_api("the evicted pods", self._clients, placed, self._live.timeout, self._live.say)
        if remedy != Remedy.REMOVE:
            self._await_successors(begun, known)

    def _take_out_of_service(self, begun: Begun) -> None:
        role = self._group.role
        names = begun.taken
        # An earlier run may have got further.
        begun.is_cordoned = begun.is_withdrawn = not set(self._record.under_way).isdisjoint(names)
        self._note_under_way(names)
        if self._live.settings.cloud_only:
            return
        drains = self._step.drains
        stops_serving = self._service.has_stand_in(self._group) and (drains or self._step.restarts_api)
        # The controller keeps a machine that only serves the API in the balancer until it is cordoned.
        if drains or (stops_serving and role == Role.API_SERVER and self._uses_api):
            begun.is_cordoned = True
            self._service.cordon(names)
        if stops_serving or (drains and role == Role.NODE):
            begun.is_withdrawn = True
            self._service.leave_balancers(names)
        if drains:
            self._service.drain(names)

    def _note_under_way(self, names: list[str]) -> None:
        self._record.begin({name: self._notes.before_of(name).runs for name in names})
        self._record.save(self._live.cloud.store)

    def _once_reachable(self, names: list[str]) -> list[str]:
        in_cloud = [name for name in names if self._notes.before_of(name).is_in_cloud]
        self._notes.left.update(await_ssh(self._live, self._group, in_cloud))
        return [name for name in self._still_running(names) if name not in self._notes.left]

    def _await_successors(self, begun: Begun, known: set[str]) -> None:
        try:
            machines = await_successors(self._live, self._group, begun.taken)
        except NoLaunchError as error:
            self._undoer.give_up_launching(begun.taken[0], str(error))
            return
        new = [machine for machine in machines if machine.id not in known and machine.group.name == self._step.group]
        begun.successors = successors_among(new, len(begun.taken))
        self._notes.successors += begun.successors
        # One that SSH does not reach is not passed over: the verdict decides whether the next machine may follow.
        if not self._live.settings.cloud_only:
            unreached = await_ssh(self._live, self._group, begun.successors)
            begun.due = [name for name in begun.successors if name not in unreached]

    def _finish_in_place(self, begun: Begun, failed: Failures) -> None:
        running = self._still_running(begun.due)
        failed = {name: failure for name, failure in failed.items() if name in running}
        blamed = {name: failure for name, failure in failed.items() if self._blames_the_change(name, failure)}
        self._notes.left.update({name: failure["msg"] for name, failure in failed.items() if name not in blamed})
        changed = [name for name in running if name not in failed]
        if blamed:
            self._after_failure(begun, [name for name, failure in blamed.items() if failure["outcome"] == "undone"])
            lines = [failure["msg"] for failure in blamed.values()]
            if changed:
                lines.append(f"The rest of the batch has taken the change, and keeps it: {', '.join(changed)}.")
            raise self._undoer.stop(list(blamed), "\n".join(lines))
        try:
            self._put_into_service(begun, changed)
            self._gate_after(begun, changed)
        except (UnhealthyError, TimedOutError) as error:
            message, restored = self._undoer.undo(changed, str(error), self._ssh)
            self._after_failure(begun, restored)
            raise self._undoer.stop(changed, message) from None
        changed = self._still_running(changed)
        well = [name for name in changed if name not in self._notes.left]
        self._notes.done.update(dict.fromkeys(well, self._notes.keys[self._step.group]))
        self._end(changed)

    def _blames_the_change(self, name: str, failure: Mapping[str, Any]) -> bool:
        """Return whether the change may be at fault, rather than the machine or SSH."""
        before = self._notes.before_of(name)
        outcome = failure.get("outcome")
        return outcome == "undone" or (bool(outcome) and before.disturbs and not before.is_ailing)

    def _gate_after(self, begun: Begun, changed: list[str]) -> None:
        if self._is_gated and changed and self._step.remedy != Remedy.UPDATE:
            self._gates.require_health(changed)
        elif self._is_gated and changed and THE_API in begun.well:
            probed = [name for name in changed if name in begun.probed and self._notes.before_of(name).disturbs]
            self._gates.require_no_worse(self._group, changed, begun.well, probed)

    def _finish_replacing(self, begun: Begun, failed: Failures) -> None:
        self._end(begun.taken)
        try:
            if failed:
                raise UnhealthyError("\n".join(failure["msg"] for failure in failed.values()))
            if self._is_gated and self._step.group not in self._notes.left:
                self._service.delete_nodes(begun.taken)
            if not self._live.settings.cloud_only:
                self._service.enter_balancers(begun.successors)
            if self._is_gated and self._step.group not in self._notes.left:
                self._gates.require_health(begun.successors)
        except (UnhealthyError, TimedOutError) as error:
            undone = self._undoer.take_back(begun.taken[0], begun.successors)
            raise SlipwayError("\n".join([str(error), *undone, NONE_REPLACED])) from None

    def _put_into_service(self, begun: Begun, names: list[str]) -> None:
        if begun.is_cordoned and self._uses_api:
            self._service.uncordon(names)
        if begun.is_withdrawn:
            self._service.enter_balancers(names)

    def _after_failure(self, begun: Begun, restored: list[str]) -> None:
        """Put the restored machines back into service. An error here must not hide the failure."""
        with suppress(SlipwayError):
            self._put_into_service(begun, restored)
            self._end(restored)

    def _end(self, names: Collection[str]) -> None:
        if self._step.guarded:
            self._record.keep_under_way(set(self._record.under_way) - set(names))
            self._record.save(self._live.cloud.store)
