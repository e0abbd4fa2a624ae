from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils.common.changes import ansible_diff
from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.access.hosts import Inventory
from ..plugin_utils.access.live_cluster import LiveCluster, open_cluster
from ..plugin_utils.core.findings import Findings, reported
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.core.wording import abridged
from ..plugin_utils.manifest.spec import Role
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.apply.migration import THROUGH
from ..plugin_utils.operations.apply.results import nodes_result
from ..plugin_utils.operations.destroy.group_removal import check_request
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.rolling.idle import LAST_TASKS, end_idle_run
from ..plugin_utils.operations.rolling.listing import describe_awaiting, machine_entries
from ..plugin_utils.operations.rolling.notes import Notes
from ..plugin_utils.operations.rolling.policy import PARTS, Policy
from ..plugin_utils.operations.rolling.rounds import Planner, Round
from ..plugin_utils.operations.rolling.stepping import Stepper
from ..plugin_utils.operations.rolling.steps import Remedy, Step
from ..plugin_utils.operations.rolling.successors import taken_together
from ..plugin_utils.operations.rolling.user_tasks import UserTasks, task_files
from ..plugin_utils.report.review import describe_review, refuse_pending
from ..plugin_utils.report.stages import describe_stages, stage_entries
from ..plugin_utils.report.terminal import warn_of
from ..plugin_utils.state.lock.lock import Lock, NoLock

_PHASES = ("prepare", "begin", "finish", "tick_off")
OPTIONS = {
    "previous": {"type": "list", "elements": "dict"},
    "machines": {"type": "dict", "default": {}},
    "prepare": {"type": "dict"},
    "begin": {"type": "dict"},
    "finish": {"type": "dict"},
    "tick_off": {"type": "dict"},
    "failures": {"type": "dict", "default": {}},
    "may_replace": {"type": "bool", "default": True},
    "through": {"choices": THROUGH, "default": "open"},
    "hand_over": {"type": "bool", "default": False},
    "use_api": {"type": "bool", "default": True},
    "parts": {"type": "list", "elements": "str", "choices": list(PARTS), "default": list(PARTS)},
    "if_idle": {"type": "list", "elements": "str", "choices": list(LAST_TASKS), "default": []},
}
_NOTHING_DUE: Result = {
    "hosts": [],
    "due": [],
    "together": {},
    "waits": True,
    "draining": [],
    "returned": [],
    "turns": 0,
}


class ActionModule(ClusterAction):
    argument_spec = OPTIONS
    mutually_exclusive = (("previous", *_PHASES),)
    needs_cloud_for = "changing a cluster"
    reads_once = True

    def work(self, settings: Settings) -> Result:
        options = self.options
        is_step = any(options[phase] for phase in _PHASES)
        if is_step and self.check:
            return {"changed": True, **_NOTHING_DUE}
        findings = Findings()
        try:
            plan = require_plan(settings, findings)
            # Ansible removes this folder when the playbook ends.
            file = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"slipway-run-{plan.cluster.name}.json")
            notes = Notes.read(file) if is_step or options["previous"] is not None else Notes()
            try:
                live = open_cluster(plan, settings, self.say)
                return self._step(live, notes, options) if is_step else self._round(live, findings, notes, options)
            except SlipwayError as error:
                # A run that ends early has not yet said why it went on without these.
                untold = [f"{name}: {reason}" for name, reason in notes.left.items() if reason not in str(error)]
                raise SlipwayError("\n".join([str(error), *untold])) from None
            finally:
                notes.save(file)
        finally:
            # Once is enough for the manifest's own warnings.
            if not is_step:
                warn_of(findings)

    def _round(self, live: LiveCluster, findings: Findings, notes: Notes, options: Result) -> Result:
        check_request(live.cluster, live.settings.remove_groups)
        task_files(live.settings)
        policy = self._policy(notes)
        if options["previous"] is None:
            self._check_selection(live, policy)
        lock: Lock = NoLock()
        with reported(findings, "store", "spec.configBase"):
            lock = self.lock(live.cloud.store)
        if options["may_replace"]:
            findings.stop_on_errors()
            lock.take()
        planner = Planner(live, findings, notes, policy, lock, options["machines"])
        if self.check:
            return self._preview(planner)
        # A playbook may start a new round in place of a relay's next turn, but no round gets past the user's tasks.
        was_unfinished = notes.relay is not None and not notes.offered
        notes.relay = None
        notes.offered = {}
        current = planner.next_round(is_first=options["previous"] is None)
        if options["previous"] is None:
            self._say_what_is_left_out(current, policy)
        steps = current.steps
        workers = []
        if policy.hands_over:
            roles = {group.name: group.role for group in live.cluster.groups}
            steps = [step for step in current.steps if roles.get(step.group) != "node"]
            workers = [step for step in current.steps if not steps and step.remedy == Remedy.UPDATE]
        is_repeated = bool(steps) and _step_entries(steps, current, notes) == options["previous"]
        if is_repeated and not was_unfinished and not any(step.has_followers for step in steps):
            lines = [f"  {machine}" for machine in current.outdated]
            raise SlipwayError("\n".join(["Their steps have run, and these machines are still out of date:", *lines]))
        is_open = bool(current.steps or (policy.hands_over and (current.outcome.unfinished or current.obstacles)))
        if steps or workers:
            self.say(_describe(current, steps or workers))
        elif not is_open:
            self.warn(*current.inventory.warnings)
            if policy.replaces or current.obstacles:
                self.say(_describe(current, []))
            planner.conclude(current)
        returned = [] if current.steps else UserTasks(live, notes).returned()
        has_work = is_open or returned or planner.changed or live.settings.remove_groups
        has_api = not (live.settings.cloud_only or current.outcome.awaits_restore)
        last_tasks = options["if_idle"] if has_api and not has_work else []
        ending = end_idle_run(live, current, last_tasks, self.warn, is_first=options["previous"] is None)
        if not current.steps:
            planner.pin_keys()
        if ending:
            lock.release()
        return {
            **self._result(current, live.settings),
            "changed": planner.changed or bool(steps),
            "changes": notes.changes,
            "steps": _step_entries(steps, current, notes),
            "worker_steps": _step_entries(workers, current, notes),
            "unfinished": is_open,
            "locked": lock.held,
            "returned": returned,
            **ending,
        }

    def _preview(self, planner: Planner) -> Result:
        # Only check mode pays for this import.
        from ..plugin_utils.operations.review.review import fields_as_changes, review_round

        settings = planner.live.settings
        current = planner.preview()
        self._say_what_is_left_out(current, planner.policy)
        review = review_round(planner, current)
        changes = [change.summary() for change in current.outcome.changes]
        stages = describe_stages(stage_entries(current.outcome.stages))
        steps = _numbered(current.steps) if review["machines"] else [_describe(current, [])]
        self.say("\n".join([describe_review(review), *stages, *steps]))
        if settings.fail_on_changes:
            refuse_pending(changes, review)
        diff = ansible_diff([*fields_as_changes(review), *current.outcome.changes])
        return {
            **self._result(current, settings),
            **({"diff": diff} if self._task.diff else {}),
            "changed": bool(changes or current.steps),
            "changes": changes,
            "steps": _step_entries(current.steps, current, planner.notes),
            "worker_steps": [],
            "unfinished": False,
            "locked": False,
            "returned": [],
        }

    def _result(self, current: Round, settings: Settings) -> Result:
        outcome = current.outcome
        return {
            "cluster": outcome.plan.cluster.name,
            "outdated": machine_entries(current.outdated),
            "awaiting": describe_awaiting(machine_entries(current.outdated), outcome.context.held),
            "hosts": _hosts(current.inventory),
            "ssh_config": current.inventory.ssh_config,
            "nodes": nodes_result(outcome.nodes, settings, self.setting_options),
            "awaits_restore": outcome.awaits_restore,
            "removes_groups": bool(settings.remove_groups),
            "cloud_only": settings.cloud_only,
            "validated": False,
            "timeout": settings.timeout,
            "task_files": task_files(settings),
            "prepares": bool(settings.pause or settings.before_drain or settings.after_return),
            **({"diff": ansible_diff(outcome.changes)} if self._task.diff else {}),
        }

    def _step(self, live: LiveCluster, notes: Notes, options: Result) -> Result:
        lock = self.lock(live.admin.cloud.store)
        lock.take()
        left = set(notes.left)
        result: Result = {"changed": bool(options["begin"]), **_NOTHING_DUE}
        if options["tick_off"]:
            UserTasks(live, notes).tick_off(options["tick_off"])
        else:
            step = _read_step(options["prepare"] or options["begin"] or options["finish"], live)
            result |= _take_turn(step, live, notes, options, lock) if step.groups else _take(step, live, notes, options)
        for name in sorted(notes.left.keys() - left):
            self.say(f"Going on without {name}: {notes.left[name].splitlines()[0]}")
        return result

    def _policy(self, notes: Notes) -> Policy:
        options = self.options

        def within_limit(names: set[str]) -> set[str]:
            return self.targets.machines_within(self.cluster_host, names) | names.intersection(notes.successors)

        roles = frozenset(role for part in options["parts"] for role in PARTS[part])
        return Policy(
            options["may_replace"], options["through"], options["hand_over"], options["use_api"], within_limit, roles
        )

    def _check_selection(self, live: LiveCluster, policy: Policy) -> None:
        """Before the first write, refuse a limit that names no machine, and a removal of machines that are left out."""
        if not (self.targets.limit or policy.roles != set(Role)):
            return
        machines = {machine.id: machine.group.role for machine in live.machines()}
        machines |= dict.fromkeys(self.options["machines"], Role.NODE)
        self.targets.check_exclusions(machines)
        chosen = policy.within_limit({name for name, role in machines.items() if role in policy.roles})
        if not chosen and self.targets.names_machines_of(self.cluster_host):
            tags = "" if policy.roles == set(Role) else " that the tags leave"
            raise SlipwayError(
                f"--limit {self.targets.limit} names no machine of {live.cluster.name}{tags}. status.yml lists the "
                "machines. Nothing was changed."
            )
        # The machines of a group that has left the manifest are not listed, so it takes a run for all of them.
        is_whole = policy.roles == set(Role) and self.targets.is_whole(self.cluster_host)
        if live.settings.remove_groups and not is_whole:
            raise SlipwayError(
                "slipway_remove_groups would end machines that --limit or the tags leave out. Remove the groups in a "
                "run for the whole cluster. Nothing was changed."
            )

    def _say_what_is_left_out(self, current: Round, policy: Policy) -> None:
        machines = current.review.observed
        chosen = policy.selected(machines)
        if left := sorted({machine.name for machine in machines} - chosen):
            self.say(
                f"{current.outcome.plan.cluster.name}: --limit and the tags choose "
                f"{abridged(sorted(chosen)) or 'no machine'}, and leave out {abridged(left)}."
            )


def _read_step(given: dict[str, Any], live: LiveCluster) -> Step:
    with suppress(KeyError, TypeError):
        step = Step(**{name: given[name] for name in Step.__dataclass_fields__})
        if step.remedy == Remedy.RETIRE or {step.group, *step.groups} <= {group.name for group in live.cluster.groups}:
            return step
    raise SlipwayError("That is no step of this cluster. Pass one of the `steps` unchanged.")


def _take(step: Step, live: LiveCluster, notes: Notes, options: Result) -> Result:
    """Take the part of the step that the options ask for."""
    user_tasks = UserTasks(live, notes)
    if options["prepare"]:
        return {"draining": user_tasks.prepare(step), "returned": user_tasks.returned()}
    if step.remedy == Remedy.RETIRE:
        # Few runs retire a node, and each task pays for its imports.
        from ..plugin_utils.operations.rolling.retiring import retire

        if options["begin"]:
            retire(live, step, notes)
        return {}
    stepper = Stepper(live, step, notes, uses_api=options["use_api"])
    if options["finish"]:
        stepper.finish(options["failures"])
        return {"returned": user_tasks.returned(step.machines)} if step.drains else {}
    begun = stepper.begin()
    is_new = begun.due and (begun.successors or not step.guarded)
    if is_new:
        return {**_new_machines(live, begun.due), "waits": begun.waits}
    together = dict.fromkeys(begun.due, step.group) if options["begin"].get("fans_out") else {}
    return {"due": begun.due, "together": together, "waits": begun.waits}


def _take_turn(step: Step, live: LiveCluster, notes: Notes, options: Result, lock: Lock) -> Result:
    """Take the part of a relay's turn that the options ask for."""
    # Few runs replace a machine, and each task pays for its imports.
    from ..plugin_utils.operations.rolling.relay import begin_turn, finish_turn

    user_tasks = UserTasks(live, notes)
    if options["prepare"]:
        return {"draining": user_tasks.prepare(step)}
    if options["begin"]:
        due = begin_turn(live, step, notes, lock)
        return _new_machines(live, due) if due else {}
    turns = finish_turn(live, step, notes, lock, options["failures"])
    # Only then has the cluster just been seen to be healthy.
    return {"turns": turns, "returned": user_tasks.returned() if notes.offered or not turns else []}


def _new_machines(live: LiveCluster, due: list[str]) -> Result:
    inventory = live.ssh().inventory
    return {"hosts": _hosts(inventory), "due": due, "together": taken_together(inventory, due)}


def _step_entries(steps: list[Step], current: Round, notes: Notes) -> list[dict[str, Any]]:
    """The goal tells a step from an earlier one of the same machines."""
    hosts = current.inventory.hosts
    workers = {name for name, host in hosts.items() if host["slipway_reachable"] and host["slipway_role"] == Role.NODE}

    def fans_out(step: Step) -> bool:
        is_batch = step.remedy == Remedy.UPDATE and step.guarded and len(step.machines) > 1
        return is_batch and workers.issuperset(step.machines)

    return [
        {
            **asdict(step),
            "remedy": str(step.remedy),
            "summary": str(step),
            "goal": notes.keys.get(step.group, ""),
            "fans_out": fans_out(step),
        }
        for step in steps
    ]


def _describe(current: Round, steps: list[Step]) -> str:
    name = current.outcome.plan.cluster.name
    if not (current.outdated or steps):
        return f"{name}: every machine is up to date." if current.review.observed else f"{name} has no machines yet."
    lines = [f"{name}: out of date are", *(f"  {machine}" for machine in current.outdated)] if current.outdated else []
    return "\n".join([*lines, *_numbered(steps)])


def _numbered(steps: list[Step]) -> list[str]:
    return ["The steps:", *(f"  {number}. {step}" for number, step in enumerate(steps, 1))] if steps else []


def _hosts(inventory: Inventory) -> list[dict[str, Any]]:
    return [
        {"name": name, **variables} for name, variables in inventory.hosts.items() if variables["slipway_reachable"]
    ]
