from ..plugin_utils.core.findings import Findings
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.doctor.diagnosis import doctor_document
from ..plugin_utils.report.outputs import write_outputs
from ..plugin_utils.report.terminal import describe_flows, warn_of


class ActionModule(ClusterAction):
    needs_cloud_for = "the doctor"
    reads_once = True

    def work(self, settings: Settings) -> Result:
        findings = Findings()
        document = doctor_document(settings, findings, self.say)
        plan_file, page = write_outputs(document, settings, "doctor")
        warn_of(findings)
        if findings.proofs:
            self.say(describe_flows(document, page, with_unknown=True))
        result = {
            "changed": False,
            "cluster": document["cluster"],
            "plan_file": str(plan_file),
            "report_file": str(page),
        }
        return {**result, "failed": True, "msg": findings.summary()} if findings.errors else result
