"""Where each etcd cluster's backups go, how often, and for how long they are kept. The defaults are kOps'."""

import re

from ...module_utils.common.store.layout import BACKUPS
from .section import Section
from .software_spec import BackupPolicy
from .units import duration, milliseconds

HOURLY_VARIABLE = "ETCD_MANAGER_HOURLY_BACKUPS_RETENTION"
DAILY_VARIABLE = "ETCD_MANAGER_DAILY_BACKUPS_RETENTION"
DAY = 86400
INTERVAL = 900
SHORTEST_INTERVAL = 60
HOURLY_DAYS = 7
DAILY_DAYS = 90


def read_backup_policies(spec: Section) -> dict[str, BackupPolicy]:
    policies: dict[str, BackupPolicy] = {}
    base = spec.text("configBase").rstrip("/")
    for section in spec.children("etcdClusters"):
        folder = _folder(section, base)
        if any(folder == other.folder for name, other in policies.items() if name != section.text("name")):
            section.error("backups.backupStore", "conflict", "Another etcd cluster has this folder. Change one.")
        policies[section.text("name")] = BackupPolicy(folder, _interval(section), *_retention(section))
    return policies


def _folder(section: Section, base: str) -> str:
    """Return the backups' folder. The control plane may delete there, so it must hold nothing else of the store's."""
    usual = f"{BACKUPS}/etcd/{section.text('name')}"
    given = section.text("backups.backupStore").rstrip("/")
    if match := re.fullmatch(rf"{re.escape(base)}/({BACKUPS}(/\w[\w.-]*)+)", given, re.ASCII):
        return match[1]
    if given:
        message = f"Backups are kept only below {BACKUPS}/ in the state store, so these go to its {usual}."
        section.warning("backups.backupStore", "obsolete", f"{message} For a copy elsewhere, replicate that folder.")
    return usual


def _interval(section: Section) -> int:
    text = duration(section, "manager.backupInterval")
    seconds = milliseconds(text) // 1000 if text else INTERVAL
    if seconds < SHORTEST_INTERVAL:
        section.warning("manager.backupInterval", "value", "Backups are taken once a minute at most. Write 1m or more.")
    return max(seconds, SHORTEST_INTERVAL)


def _retention(section: Section) -> tuple[int, int]:
    days = section.get("manager.backupRetentionDays", DAILY_DAYS)
    if days < 0:
        section.error("manager.backupRetentionDays", "value", "This is a number of days. Write 0 or more.")
    spans = {HOURLY_VARIABLE: min(HOURLY_DAYS, days) * DAY, DAILY_VARIABLE: days * DAY}
    for entry in section.children("manager.env"):
        if (name := entry.text("name")) in spans:
            if match := re.fullmatch(r"(\d{1,5})([dy])", entry.text("value"), re.ASCII):
                spans[name] = int(match[1]) * DAY * (365 if match[2] == "y" else 1)
            elif text := duration(entry, "value"):
                spans[name] = milliseconds(text) // 1000
    return spans[HOURLY_VARIABLE], spans[DAILY_VARIABLE]
