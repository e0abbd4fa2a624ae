from __future__ import annotations

from ..module_utils.common.changes import Change
from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.findings import Findings
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.model.proving import prove_offline
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import compile_plan
from ..plugin_utils.operations.rolling.listing import describe_awaiting, machine_entries
from ..plugin_utils.report.outputs import write_outputs
from ..plugin_utils.report.plan_file import plan_document
from ..plugin_utils.report.stages import describe_stages, stage_entries
from ..plugin_utils.report.terminal import describe_flows, describe_plan, warn_of


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        findings = Findings()
        plan = compile_plan(settings, findings)
        changes: list[Change] | None = None
        stages = digest = machines = None
        awaiting = ""
        if plan is not None and not findings.errors and not settings.offline:
            # An offline plan does not pay for importing the SDK.
            from ..plugin_utils.clouds.registry import open_cloud
            from ..plugin_utils.operations.apply.apply import apply_plan
            from ..plugin_utils.operations.apply.approval import plan_digest
            from ..plugin_utils.operations.rolling.policy import Policy
            from ..plugin_utils.operations.rolling.rounds import Planner

            try:
                outcome = apply_plan(plan, settings, findings, check=True, say=self.say)
                plan = outcome.plan
                changes = outcome.changes
                stages = stage_entries(outcome.stages)
                digest = plan_digest(plan, settings, changes)
                cloud = open_cloud(plan.cluster, settings)
                planner = Planner(cloud, plan, settings, findings, self.say, policy=Policy(replaces=False))
                machines = machine_entries(planner.preview(outcome).outdated)
                awaiting = describe_awaiting(machines, outcome.held)
            except SlipwayError as error:
                if not findings.errors:
                    findings.error("cloud", "", str(error))
        elif plan is not None:
            prove_offline(plan, settings, findings)
        document = {**plan_document(plan, findings, changes), "stages": stages, "digest": digest, "machines": machines}
        path, page = write_outputs(document, settings, "plan")
        warn_of(findings)
        if not findings.errors:
            self.say("\n".join([describe_plan(document, path), *describe_stages(stages or []), awaiting]).rstrip())
        if findings.proofs:
            self.say(describe_flows(document, page, with_unknown=not settings.offline))
        findings.stop_on_errors()
        result = {"cluster": document["cluster"], "digest": digest, "changes": document["changes"]}
        # What set_stats returns. As a task of its own, it would add a tenth to an offline plan's time.
        stats = {"data": {"slipway_plan_result": result}, "per_host": False, "aggregate": False}
        return {
            "changed": False,
            "plan_file": str(path),
            "report_file": str(page),
            "machines": machines,
            **result,
            "ansible_stats": stats,
        }
