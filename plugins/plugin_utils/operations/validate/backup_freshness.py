"""A scheduled backup that fails is logged only on its node, so validate looks at the age of the newest."""

import time

from ....module_utils.common.store.backups import HOUR, list_backups
from ...manifest.spec import Role
from ...model.plan import Plan
from ...provider.cloud import Cloud


def overdue_backups(cloud: Cloud, plan: Plan) -> list[str]:
    policy = plan.cluster.components.etcd_backups["main"]
    since = time.time() - policy.interval - HOUR
    if not cloud.control_plane_uses_store():
        return []
    newest = list_backups(cloud.store, policy.folder)[-1:]
    if newest and newest[0].time > since:
        return []
    if all(m.launched_at > since for m in cloud.machines(plan) if m.group.role == Role.CONTROL_PLANE):
        return []
    sign = f"The newest etcd backup is {newest[0].name}" if newest else "There is no etcd backup"
    return [f"{sign}, so the timer is failing. Run etcd_backup.yml, which says why."]
