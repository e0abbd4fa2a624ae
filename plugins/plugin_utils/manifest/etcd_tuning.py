"""The flags that tune one etcd cluster."""

from ...module_utils.common.contract.node_config import Flags
from ...module_utils.node.nodeup.etcd.room import MIB, QUOTA_FLAG
from .etcd_backups import DAILY_VARIABLE, HOURLY_VARIABLE
from .section import Section
from .software import URL
from .units import duration, milliseconds

HEARTBEAT_MS = 100
ELECTION_MS = 1000
LONGEST_ELECTION_MS = 50_000
# A cluster with nothing in it holds a few MiB.
SMALLEST_QUOTA = 16 * MIB
_COUNT = r"\d{1,18}"
_TIME = r"(\d+(ms|s|m|h))+"
# What etcd-manager would have handed to etcd as ETCD_* variables, with the values that each takes.
TUNABLE = {
    "auto-compaction-mode": "periodic|revision",
    "auto-compaction-retention": f"{_COUNT}|{_TIME}",
    "cipher-suites": r"\w+(,\w+)*",
    "election-timeout": _COUNT,
    "heartbeat-interval": _COUNT,
    "listen-metrics-urls": URL,
    "log-level": "debug|info|warn|error|panic|fatal",
    "max-request-bytes": _COUNT,
    "max-txn-ops": _COUNT,
    "metrics": "basic|extensive",
    "quota-backend-bytes": _COUNT,
    "snapshot-count": _COUNT,
}


def read_etcd_flags(section: Section) -> Flags:
    flags = _from_environment(section)
    for key, flag in (("heartbeatInterval", "heartbeat-interval"), ("leaderElectionTimeout", "election-timeout")):
        if text := duration(section, key):
            flags[flag] = str(milliseconds(text))
    if urls := section.texts("manager.listenMetricsURLs"):
        flags["listen-metrics-urls"] = ",".join(urls)
        if not all(url.startswith(("http://", "https://")) for url in urls):
            section.error("manager.listenMetricsURLs", "value", "Each entry is an HTTP or HTTPS URL. Correct it.")
    heartbeat = int(flags.get("heartbeat-interval", HEARTBEAT_MS))
    election = int(flags.get("election-timeout", ELECTION_MS))
    if not 0 < 5 * heartbeat <= election <= LONGEST_ELECTION_MS:
        message = f"etcd needs an election timeout ({election} ms) of five heartbeats ({heartbeat} ms each) or more"
        section.error("leaderElectionTimeout", "conflict", f"{message}, and of at most 50 s. Change one of them.")
    return {**flags}


def _from_environment(section: Section) -> dict[str, str]:
    flags = {}
    for entry in section.children("manager.env"):
        name = entry.required("name", "Name the variable.")
        flag = name.removeprefix("ETCD_").lower().replace("_", "-")
        if name.startswith("ETCD_") and flag in TUNABLE:
            if value := entry.matching("value", TUNABLE[flag], f"a value that etcd takes for {flag}"):
                flags[flag] = value
                if flag == QUOTA_FLAG:
                    _check_quota(entry, int(value))
        elif name.startswith("ETCD_") and not name.startswith("ETCD_MANAGER_"):
            entry.unsupported("", f"Of etcd's settings, Slipway passes on {', '.join(TUNABLE)}; not {flag}.")
        elif name and name not in (HOURLY_VARIABLE, DAILY_VARIABLE):
            entry.warning("", "obsolete", f"Slipway runs etcd with no etcd-manager, so {name} has no effect.")
    return flags


def _check_quota(entry: Section, quota: int) -> None:
    """Refuse a quota that no cluster fits in. To etcd, 0 stands for its default."""
    if 0 < quota < SMALLEST_QUOTA:
        message = f"ETCD_QUOTA_BACKEND_BYTES counts bytes, and with {quota} etcd would refuse every write."
        entry.error("value", "value", f"{message} Write {SMALLEST_QUOTA} or more; 8 GiB is {8192 * MIB}.")
