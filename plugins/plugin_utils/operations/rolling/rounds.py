"""A round applies the manifest as far as is safe, and lists the steps that this leaves. The last round has none."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube
from ...access.drain import ask_any, nodes_of, wait_on_api
from ...access.hosts import Inventory
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.findings import Findings
from ...manifest.spec import Role
from ...model.plan import Plan
from ...provider.context import Restraint
from ...provider.restore_mark import restore_is_awaited
from ...state.lock.lock import Lock, NoLock
from ...state.record import read_cluster_record
from ...state.revisions import mark_applied
from ...state.roll_record import RollRecord
from ...state.upgrade import UpgradeScope, Versions, versions_within
from ..apply.apply import Outcome, apply_plan
from ..apply.migration import Progress
from . import leavers, marks, upgrades
from .fleet import Fleet, ObservedMachine, patience
from .gates import Gates
from .holds import held_groups
from .notes import Notes
from .policy import EVERY_MACHINE, Policy
from .review import Review, review, wanted_of
from .steps import Outdated, Remedy, Step, order_steps
from .triage import Triage, check_replaceable, launch_faults


@dataclass(frozen=True)
class Round:
    outcome: Outcome
    review: Review
    inventory: Inventory
    steps: list[Step]
    # Why the run cannot do its work on a machine or a group.
    obstacles: dict[str, str] = field(default_factory=dict)

    @property
    def outdated(self) -> list[Outdated]:
        return self.review.outdated

    @property
    def has_only_workers(self) -> bool:
        roles = {group.name: group.role for group in self.outcome.plan.cluster.groups}
        return all(roles.get(step.group) == Role.NODE for step in self.steps)


@dataclass
class Planner:
    live: LiveCluster
    findings: Findings
    notes: Notes = field(default_factory=Notes)
    policy: Policy = field(default_factory=Policy)
    lock: Lock = field(default_factory=NoLock)
    # The group of each machine of the inventory's.
    outside: Mapping[str, str] = field(default_factory=dict)
    # Whether this round has written anything.
    changed: bool = False

    def __post_init__(self) -> None:
        self._cloud_only = self.live.settings.cloud_only
        self._upgrades = self.policy.upgrades(self.live.settings)

    @cached_property
    def _fleet(self) -> Fleet:
        return Fleet(self.live, self.outside, uses_api=self.policy.uses_api)

    @cached_property
    def _record(self) -> RollRecord:
        return RollRecord.read(self.live.cloud.store)

    def preview(self, outcome: Outcome | None = None) -> Round:
        """Compare every machine with the end state, which may have been worked out already. Nothing is written."""
        scope = UpgradeScope.EVERYTHING if self._upgrades else UpgradeScope.PATCHES
        if outcome is None:
            self._start()
            outcome = self._apply(scope, check=True, proves=True)
        if versions := self._upgrade(scope):
            self.live.say(upgrades.describe_upgrade(*versions))
        current = self._look(outcome, check=True)
        if self._fleet.nodes is None and self.policy.replaces and not self._cloud_only:
            self.findings.warning("no-api", "", "The API does not answer, so nothing that Nodes tell is shown.")
        return current

    def next_round(self, *, is_first: bool) -> Round:
        scope = UpgradeScope.API_SERVERS if self._upgrades else UpgradeScope.PATCHES
        self._fleet.prepares_changes = True
        if is_first:
            self._start()
        if versions := self._upgrade(scope):
            self._prepare_upgrade(scope, *versions)
        outcome = self._apply(scope, proves=is_first)
        self._fleet.await_control_plane()
        current = self._look(outcome)
        if self._await_the_rest(current):
            current = self._look(self._apply(scope))
        if current.outcome.unfinished and self._may_advance(current):
            may_withdraw = self._may_retire(current.review) and leavers.can_do_without_leavers(
                self.live.cluster, current.review
            )
            current = self._look(self._apply(scope, through=self._through, may_withdraw=may_withdraw))
        if current.outcome.plan.cluster.software.api_server and self._upgrades and not current.steps:
            current = self._move_kubelets(current)
        self._settle(current)
        if current.steps:
            # Each step's health checks may visit any machine, and would read the consoles again.
            self._fleet.pin_keys(of_all=True)
        return replace(current, inventory=self._fleet.inventory)

    def pin_keys(self) -> None:
        """Store the host keys that were read ahead. This comes last, since all is read afresh after a write."""
        self._fleet.pin_keys()

    def conclude(self, current: Round) -> None:
        """End a run that has no step left: fail, naming what it has had to go on without."""
        if current.obstacles:
            lines = [f"{subject}: {reason}" for subject, reason in sorted(current.obstacles.items())]
            heading = "The run has done what it could, and has had to go on without these. Repair them, and run again."
            raise SlipwayError("\n  ".join([heading, *lines]))
        if not any(machine.before.disturbs for machine in current.outdated):
            mark_applied(self.live.cloud.store)

    @property
    def _through(self) -> str:
        # With no role to run, there is nothing to pause for.
        return "close" if self._cloud_only and not self.policy.replaces else self.policy.through

    def _start(self) -> None:
        if not self.policy.replaces:
            return
        self.live.new_admin()
        if restore_is_awaited(self.live.cloud):
            raise SlipwayError(
                f"{self.live.cluster.name} has no data, and its control plane waits. Run etcd_restore.yml first."
            )
        self._take_request()

    def _take_request(self) -> None:
        """Record which machines slipway_replace names. The same request again resumes, and spares the new machines."""
        groups = [group.name for group in self.live.cluster.groups]
        if unknown := set(self.live.settings.only_groups) - set(groups):
            raise SlipwayError(f"slipway_only_groups names {min(unknown)}. The groups are {', '.join(groups)}.")
        request = sorted(self.live.settings.replace)
        if not request or request == self._record.request:
            return
        names = {m.id: {m.id, m.group.name, EVERY_MACHINE} for m in self.live.machines()}
        if unknown := set(request) - {EVERY_MACHINE, *groups, *names}:
            raise SlipwayError(
                f"slipway_replace names {min(unknown)}, which is no machine of this cluster. Name a machine, a group "
                f"({', '.join(groups)}), or {EVERY_MACHINE}."
            )
        self._record.request = request
        self._record.requested = [machine for machine, known_as in names.items() if known_as & set(request)]

    def _apply(
        self,
        scope: UpgradeScope,
        *,
        check: bool = False,
        proves: bool = False,
        through: str = "open",
        may_withdraw: bool = False,
    ) -> Outcome:
        """Only a run's first call proves the flows, and compares the plan with the approved one."""
        through = self._through if self._cloud_only else through
        converged = None
        if not proves:
            converged = {} if through == "open" else self._converged()
        outcome = apply_plan(
            self.live.plan,
            self.live.settings,
            self.findings,
            check=check,
            say=self.live.say,
            progress=Progress(through, converged, may_withdraw),
            scope=scope,
            open_lock=lambda store: self.lock,
            approved=self.live.settings.approved_plan if proves and not self.policy.replaces else "",
            restraint=Restraint(self._held_groups, retries=proves and self.policy.replaces),
        )
        if not check:
            self.changed |= bool(outcome.changes)
            listed = [change.summary() for change in outcome.changes]
            self.notes.changes += [change for change in listed if change not in self.notes.changes]
        if outcome.stages and self.policy.replaces:
            message = "The API endpoints or the control plane's nodes change. Run site.yml to finish that."
            self.findings.warning("unfinished-change", "spec.api", message)
        return outcome

    def _converged(self) -> dict[str, str]:
        """A machine of the inventory's may not have published its report yet."""
        done = {
            name: self.notes.wanted[group] for name, group in self.outside.items() if self.notes.has_proved(group, name)
        }
        return {**self._fleet.fingerprints(), **done}

    def _held_groups(self, plan: Plan, nodes: Mapping[str, Any]) -> set[str]:
        if self._cloud_only:
            return set()
        wanted = wanted_of(nodes, None)
        fleet = self._fleet.observe({name: group.fingerprint for name, group in wanted.items()})
        allowed = self._allowed(fleet)
        return held_groups(plan.cluster.groups, wanted, fleet, self._record, self.notes, allowed)

    def _allowed(self, fleet: list[ObservedMachine]) -> set[str]:
        return self.policy.allowed(fleet, self.live.settings, {*self._record.requested, *self.notes.successors})

    def _upgrade(self, scope: UpgradeScope) -> tuple[Versions, Versions] | None:
        """Return the versions that run and those to come, if this round would begin an upgrade."""
        try:
            record = read_cluster_record(self.live.cloud.store, self.live.cluster.name)
        except SlipwayError:
            # Apply reports a store that cannot be used, together with all else that is wrong.
            return None
        if record is None:
            return None
        running = Versions.recorded(record)
        wanted = versions_within(scope, running, Versions.of(self.live.cluster.software))
        has_data = upgrades.starts_upgrade(running, wanted) and not restore_is_awaited(self.live.cloud)
        has_control_plane = has_data and any(machine.group.reads_store for machine in self.live.machines())
        return (running, wanted) if has_control_plane else None

    def _prepare_upgrade(self, scope: UpgradeScope, running: Versions, wanted: Versions) -> None:
        """Check the cluster and take a snapshot. There is no way back once a config names a new minor version."""
        if self._apply(scope, check=True, proves=True).by_terraform:
            return
        self.lock.take()
        if upgrades.is_minor(running, wanted) and not self._cloud_only:
            # A group that is new in the manifest has no machines yet.
            self._gates().require_health(but=[group.name for group in self.live.cluster.groups])
            upgrades.refuse_old_kubelets(ask_any(self._fleet.clients(), nodes_of), running, wanted)
            upgrades.refuse_old_members(self._fleet.observe(), running, wanted)
        self.live.say(upgrades.describe_upgrade(running, wanted))
        upgrades.take_snapshot(self.live, self.findings)

    def _move_kubelets(self, current: Round) -> Round:
        software = current.outcome.plan.cluster.software
        if behind := [machine.name for machine in current.outdated if machine.group.reads_store]:
            if current.obstacles:
                return current
            raise SlipwayError(
                f"The kubelets stay at {software.kubernetes} until {', '.join(behind)} are up to date, which "
                "drainAndTerminate, slipway_only_groups, --limit or a tag rules out. Allow it, and run again."
            )
        if not self._cloud_only:
            self._gates().require_health(but=current.obstacles)
        self.live.say(f"Every API server runs {software.api_server}; the kubelets follow.")
        return self._look(self._apply(UpgradeScope.EVERYTHING))

    def _gates(self) -> Gates:
        """The gates get a copy of the cluster with a new Admin, since the API's address can change within a round."""
        return Gates(replace(self.live), self._fleet.clients(), SshRunner(self._fleet.inventory), self.notes)

    def _may_advance(self, current: Round) -> bool:
        """The control plane gets each stage's config before the next begins, and the workers before the last."""
        if self._through == "open":
            return False
        return current.has_only_workers if self._through == "move" else not current.steps

    def _may_retire(self, reviewed: Review) -> bool:
        """Only site.yml takes a change through its stages, and only with the API and the whole control plane."""
        if self.policy.replaces or self._fleet.nodes is None:
            return False
        control_plane = {node.name for node in reviewed.observed if node.group.role == Role.CONTROL_PLANE}
        return control_plane <= self._allowed(reviewed.observed)

    def _await_the_rest(self, current: Round) -> bool:
        """Wait for the machines that the cloud is starting, once no running machine is kept waiting by that."""
        is_guarded = any(step.guarded for step in current.steps)
        if current.outcome.awaits_restore or not current.has_only_workers or is_guarded:
            return False
        if self._is_control_plane_lost():
            return False
        waited = self._fleet.await_machines(tuple(Role), self.live.timeout)
        if not current.steps and not self.policy.hands_over and not current.outcome.context.unbuilt:
            # The cloud tries a launch that has failed again, and this run may have removed the cause.
            roles = {group.role for group in self.live.cluster.groups if group.name not in self.notes.left}
            waited |= self._fleet.await_machines(roles, patience(self.live.timeout), with_stuck=True)
        if self.policy.replaces and self._fleet.nodes is None and not self._cloud_only:
            self._await_api()
            return True
        return waited

    def _is_control_plane_lost(self) -> bool:
        """Return whether the API is down because a control-plane node could not be repaired."""
        control_plane = [node.name for node in self._fleet.last_observed if node.group.role == Role.CONTROL_PLANE]
        is_left = any(name in self.notes.left for name in control_plane)
        return is_left and self._fleet.nodes is None and self.policy.uses_api

    def _await_api(self) -> None:
        try:
            wait_on_api("the API", self._fleet.clients(), _answers, self.live.timeout, self.live.say)
        except SlipwayError as error:
            advice = "site.yml repairs the control plane by SSH; slipway_cloud_only replaces machines without the API."
            raise SlipwayError(f"{error}\n{advice}") from None

    def _look(self, outcome: Outcome, *, check: bool = False) -> Round:
        wanted = wanted_of(outcome.nodes, None if check or self._cloud_only else self.live.cloud.store)
        fingerprints = {name: group.fingerprint for name, group in wanted.items()}
        if outcome.awaits_restore:
            # With no data there is no API, so a control-plane node's step could never pass a gate.
            workers = [machine.id for machine in self.live.machines() if machine.group.role == Role.NODE]
            self._record.keep_under_way(workers)
        reviewed = review(self.live.cloud, self._fleet, outcome, wanted, self._record, self.notes.done)
        if not (check or outcome.awaits_restore) and self._fleet.await_first_boots(fingerprints):
            reviewed = review(self.live.cloud, self._fleet, outcome, wanted, self._record, self.notes.done)
        self.notes.by_terraform = outcome.by_terraform
        self.notes.wanted = fingerprints
        self.notes.keys = {name: group.key for name, group in wanted.items()}
        self.notes.before = {machine.name: asdict(machine.before) for machine in reviewed.outdated}
        selected = self.policy.selected(reviewed.observed)
        self.notes.limited = sorted({node.group.name for node in reviewed.observed if node.name not in selected})
        remedies = self.policy.remedies(self.live.settings)
        allowed = self._allowed(reviewed.observed)
        has_api = self._fleet.nodes is not None or self._cloud_only
        triage = Triage(outcome, reviewed, remedies, allowed, has_api, self._upgrades)
        obstacles = {"The cloud could not build": " ".join(outcome.context.unbuilt)} if outcome.context.unbuilt else {}
        if not (check or outcome.awaits_restore or self._cloud_only):
            machines = [observed.machine for observed in reviewed.observed if observed.machine]
            obstacles.update(triage.obstacles(self.live.shortfalls(machines), self._fleet.inventory.stranded))
        for machine in reviewed.outdated:
            if machine.has_drifted and machine.name in self.notes.successors:
                advice = "If the cluster is Terraform's, run terraform.yml and apply its files."
                obstacles[machine.group.name] = f"a successor is out of date as well: {machine}. {advice}"
        obstacles.update(self.notes.left)
        due = triage.due(obstacles, workers_wait=outcome.awaits_restore or self._is_control_plane_lost())
        self.notes.no_launch.update(launch_faults(self.findings.proofs, self.live.settings.ignore_flows))
        check_replaceable(due, len(self.live.cluster.control_plane), self.notes.no_launch, self.findings)
        can_surge = self.live.replacer.has_scaling_groups and not self._cloud_only
        steps = order_steps(due, reviewed.sizes, can_surge=can_surge, relays=not self._cloud_only)
        if check:
            steps, outdated = leavers.foresee_retirements(steps, outcome, reviewed)
            reviewed = replace(reviewed, outdated=outdated)
        elif not self._cloud_only:
            steps = leavers.with_retirements(steps, outcome, reviewed, may_retire=self._may_retire(reviewed))
        return Round(outcome, reviewed, self._fleet.inventory, steps, obstacles)

    def _settle(self, current: Round) -> None:
        """Take the lock for the steps, mark the nodes that will go, and keep only what a later round or run needs."""
        if current.steps:
            self.lock.take()
        if self.policy.replaces:
            self.changed |= bool(self.live.replacer.discard_spares())
        self._mark_nodes(current)
        record = self._record
        # One that is starting, as after a stop, is not judged now.
        left = {machine.name for machine in current.outdated}
        left |= {observed.name for observed in current.review.observed if observed.is_starting}
        record.requested = [name for name in record.requested if name in left]
        record.keep_under_way(left)
        if not self.live.settings.after_return:
            record.away = {}
        if not (current.steps or record.requested or record.away):
            record.request = []
            record.known = []
        if record != RollRecord.read(self.live.cloud.store):
            self.lock.take()
            record.save(self.live.cloud.store)

    def _mark_nodes(self, current: Round) -> None:
        nodes = self._fleet.nodes or {}
        workers = [machine for machine in current.outdated if machine.group.role == Role.NODE]
        ending = {
            machine.name: machine.remedy for machine in workers if machine.remedy in (Remedy.REPLACE, Remedy.REMOVE)
        }
        # A playbook that will not end a machine neither marks it nor takes the mark away.
        marked = {name for name, node in nodes.items() if marks.is_marked(node)}
        remedies = self.policy.remedies(self.live.settings)
        allowed = self._allowed(current.review.observed)
        leaving = {
            name for name, remedy in ending.items() if (remedy in remedies and name in allowed) or name in marked
        }
        if names := sorted(marked ^ (leaving & nodes.keys())):
            mark = partial(marks.mark, names, leaving)
            wait_on_api("the nodes' taints", self._fleet.clients(), mark, patience(self.live.timeout), self.live.say)


def _answers(kube: Kube) -> None:
    kube.send("GET", "/version")
