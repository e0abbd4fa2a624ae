from __future__ import annotations

from datetime import timedelta

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.kube import Kube
from ..plugin_utils.access.admin import Admin
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.model.assets import SMOKE_IMAGE, mirrored_image
from ..plugin_utils.operations.action import ClusterAction, Result
from ..plugin_utils.operations.planning import require_plan
from ..plugin_utils.operations.smoke.smoke import FAILED, Smoke

# The most waits that one run makes, each of which may take slipway_timeout.
WAITS = 10


class ActionModule(ClusterAction):
    def work(self, settings: Settings) -> Result:
        if self._task.check_mode:
            return {"skipped": True, "msg": "The smoke test creates pods, so it does not run in check mode."}
        plan = require_plan(settings)
        cluster = plan.cluster
        checks = []
        kube = _answering(Admin(plan, settings).clients(timedelta(seconds=settings.timeout * WAITS, minutes=10)))
        image = settings.smoke_image or mirrored_image(cluster.software, SMOKE_IMAGE)
        public = all(subnet.public for subnet in cluster.network.subnets)
        for check in Smoke(kube, image, cluster.network.dns_domain, public, settings.timeout, self.say).run():
            self.say(f"{check.verdict:<8} {check.name}: {check.detail}")
            checks.append(check)
        result = {"changed": False, "cluster": cluster.name, "checks": [vars(check) for check in checks]}
        failures = [f"{check.name}: {check.detail}" for check in checks if check.verdict == FAILED]
        return {**result, "failed": True, "msg": "\n".join(failures)} if failures else result


def _answering(clients: list[Kube]) -> Kube:
    failures = []
    for kube in clients:
        try:
            kube.get("/version")
        except SlipwayError as error:
            failures.append(str(error))
        else:
            return kube
    raise SlipwayError(f"The API does not answer: {'; '.join(failures) or 'it has no address'}. Run validate.yml.")
