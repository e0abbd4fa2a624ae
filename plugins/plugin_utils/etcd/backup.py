"""A backup of each etcd cluster, now."""

from __future__ import annotations

from ...module_utils.errors import SlipwayError
from ...module_utils.store import backups
from ...module_utils.store.backups import Backup
from ...module_utils.store.base import Store, require
from ..clouds import open_cloud
from ..manifest.software_spec import BackupPolicy
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say
from .agents import Agents, Answer
from .records import awaits_restore


def take_backup(plan: Plan, settings: Settings, say: Say) -> dict[str, str]:
    """Return the new backup's name, by etcd cluster."""
    agents = Agents(open_cloud(plan.cluster, settings), plan, settings, say)
    if awaits_restore(agents.store):
        raise SlipwayError(f"{plan.cluster.name} has no data to back up: its members wait for etcd_restore.yml.")
    with agents.asking("report") as request:
        group = agents.wait("a member with a quorum", request, _lack_of_quorum, one_will_do=True)
    with agents.asking("backup", group) as request:
        names: dict[str, str] = agents.outcome("the backup", request, group)["backups"]
    policies = plan.cluster.components.etcd_backups
    for name, policy in [(names[etcd], policies[etcd]) for etcd in names if etcd in policies]:
        backup = backups.parse_name(name)
        if backup not in backups.list_backups(agents.stores[group], policy.folder) or backup is None:
            raise SlipwayError(
                f"{group} did not put the backup {name} in {policy.folder}. Run site.yml, then this again."
            )
        if agents.use_copies:
            _bring_home(agents.stores[group], agents.store, policy, backup)
        say(f"Saved {agents.store.url}/{policy.folder}/{name}")
    return names


def _lack_of_quorum(answer: Answer) -> str:
    return "" if answer["has_quorum"] else "its etcd is down, or has no leader"


def _bring_home(copy: Store, store: Store, policy: BackupPolicy, backup: Backup) -> None:
    data = require(copy, backup.path(policy.folder, backups.DATA))
    backups.unpack(backup.name, data)
    store.put(backup.path(policy.folder, backups.DATA), data)
    store.put(backup.path(policy.folder, backups.META), require(copy, backup.path(policy.folder, backups.META)))
    backups.prune(store, policy.folder, backup.time, policy.hourly, policy.daily)
