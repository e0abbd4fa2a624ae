from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.smoke.smoke import FAILED, Smoke


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if self.check:
            return {"skipped": True, "msg": "The smoke test creates pods, so it does not run in check mode."}
        live = self.open_cluster(settings)
        checks = []
        for check in Smoke(live).run():
            self.say(f"{check.verdict:<8} {check.name}: {check.detail}")
            checks.append(check)
        result = {"changed": False, "cluster": live.cluster.name, "checks": [vars(check) for check in checks]}
        failures = [f"{check.name}: {check.detail}" for check in checks if check.verdict == FAILED]
        return {**result, "failed": True, "msg": "\n".join(failures)} if failures else result
