from __future__ import annotations

from pathlib import Path

from ..module_utils.changes import Change
from ..module_utils.errors import SlipwayError
from ..plugin_utils.action import ClusterAction, Result
from ..plugin_utils.compiler import compile_plan
from ..plugin_utils.manifest.findings import Findings
from ..plugin_utils.report.plan_file import plan_document, write_plan_file
from ..plugin_utils.report.terminal import describe_plan, warn_of
from ..plugin_utils.settings import Settings


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        findings = Findings()
        plan = compile_plan(settings, findings)
        changes: list[Change] | None = None
        if plan is not None and not findings.errors and not settings.offline:
            # An offline plan does not pay for importing the SDK.
            from ..plugin_utils.cluster.apply import apply_plan

            try:
                outcome = apply_plan(plan, settings, findings, check=True, say=self.say)
                plan, changes = outcome.plan, outcome.changes
            except SlipwayError as error:
                if not findings.errors:
                    findings.error("cloud", "", str(error))
        document = plan_document(plan, findings, changes)
        named = plan is not None and not any(finding.field == "metadata.name" for finding in findings.errors)
        default = settings.work_folder(document["cluster"] if named else "") / "plan.json"
        path = Path(settings.plan_file).expanduser().absolute() if settings.plan_file else default
        write_plan_file(path, document)
        warn_of(findings)
        findings.stop_on_errors()
        self.say(describe_plan(document, path))
        return {
            "changed": False,
            "plan_file": str(path),
            "cluster": document["cluster"],
            "changes": document["changes"],
        }
