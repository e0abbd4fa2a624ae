from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.cluster.admin import Admin
from ..plugin_utils.cluster.hosts import Inventory
from ..plugin_utils.cluster.results import nodes_result
from ..plugin_utils.compiler import require_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.model.plan import Plan
from ..plugin_utils.report.plan_file import summary
from ..plugin_utils.report.terminal import describe_changes, warn_of
from ..plugin_utils.rolling.rounds import Planner, Round, excused_of
from ..plugin_utils.rolling.stepping import Stepper
from ..plugin_utils.rolling.steps import WORDING, Step
from ..plugin_utils.settings import Settings

OPTIONS = {
    "previous": {"type": "list", "elements": "dict"},
    "machines": {"type": "dict", "default": {}},
    "begin": {"type": "dict"},
    "finish": {"type": "dict"},
}


class ActionModule(ClusterAction):
    takes_options = True

    def work(self, settings: Settings) -> Result:
        if settings.offline:
            raise SlipwayError("slipway_offline is set, and a rolling update needs the cloud. Unset it.")
        options = self.validate_argument_spec(OPTIONS, mutually_exclusive=[("previous", "begin", "finish")])[1]
        step = options["begin"] or options["finish"]
        if step and self._task.check_mode:
            return {"changed": True, "hosts": [], "due": []}
        findings = Findings()
        try:
            plan = require_plan(settings, findings)
            admin = Admin(plan, settings)
            self.lock(admin.cloud.store).take()
            if step:
                return self._step(admin, plan, settings, step, begins=bool(options["begin"]))
            planner = Planner(admin, plan, settings, findings, self.say, options["machines"])
            previous = options["previous"]
            found = planner.preview() if self._task.check_mode else planner.next_round(is_first=previous is None)
            return self._report(found, settings, previous)
        finally:
            # Once is enough for the manifest's own warnings.
            if not step:
                warn_of(findings)

    def _report(self, found: Round, settings: Settings, previous: list[dict[str, Any]] | None) -> Result:
        name, changes = found.outcome.plan.cluster.name, [summary(change) for change in found.outcome.changes]
        lines = [f"  {m.name} ({m.group.name}), to {WORDING[m.remedy]}: {'; '.join(m.reasons)}" for m in found.outdated]
        excused = excused_of(found.outdated)
        steps = [{**asdict(step), "summary": str(step), "excused": excused} for step in found.steps]
        if steps and [step["summary"] for step in steps] == [step["summary"] for step in previous or []]:
            raise SlipwayError("\n".join(["Their steps have run, and these machines are still out of date:", *lines]))
        if self._task.check_mode:
            self.say(describe_changes(changes))
        lines = [f"{name}: out of date are", *lines] if lines else [f"{name}: every machine is up to date."]
        lines += ["The steps:"] * bool(steps) + [f"  {number}. {step}" for number, step in enumerate(found.steps, 1)]
        self.say("\n".join(lines))
        return {
            "changed": found.changed or bool(steps),
            "cluster": name,
            "outdated": [
                {"name": m.name, "group": m.group.name, "remedy": str(m.remedy), "reasons": list(m.reasons)}
                for m in found.outdated
            ],
            "steps": [{**step, "remedy": str(step["remedy"])} for step in steps],
            "hosts": _hosts(found.inventory),
            "nodes": nodes_result(found.outcome.nodes),
            "cloud_only": settings.cloud_only,
            "timeout": settings.timeout,
        }

    def _step(self, admin: Admin, plan: Plan, settings: Settings, given: dict[str, Any], *, begins: bool) -> Result:
        try:
            step = Step(given["remedy"], given["group"], list(given["machines"]), given["guarded"])
            stepper = Stepper(admin, plan, settings, self.say, step, given["excused"])
        except (KeyError, TypeError):
            raise SlipwayError(
                "That is no step of this cluster's. Pass one of the `steps` as it was returned."
            ) from None
        if not begins:
            stepper.finish(given.get("due", []))
            return {"changed": False}
        inventory, due = stepper.begin()
        return {"changed": True, "hosts": _hosts(inventory), "due": due}


def _hosts(inventory: Inventory) -> list[dict[str, Any]]:
    return [
        {"name": name, **variables} for name, variables in inventory.hosts.items() if variables["slipway_reachable"]
    ]
