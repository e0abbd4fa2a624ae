from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.smoke.smoke import FAILED, open_smoke_test


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if self.check:
            return {"skipped": True, "msg": "The smoke test creates pods, so it does not run in check mode."}
        plan = require_plan(settings)
        checks = []
        for check in open_smoke_test(plan, settings, self.say).run():
            self.say(f"{check.verdict:<8} {check.name}: {check.detail}")
            checks.append(check)
        result = {"changed": False, "cluster": plan.cluster.name, "checks": [vars(check) for check in checks]}
        failures = [f"{check.name}: {check.detail}" for check in checks if check.verdict == FAILED]
        return {**result, "failed": True, "msg": "\n".join(failures)} if failures else result
