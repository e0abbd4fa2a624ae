"""What systemd knows of the units that nodeup runs. To systemd, a program that keeps crashing is still running."""

from __future__ import annotations

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...common.contract import paths
from ...common.redaction import redact
from .etcd_log import read_complaint
from .host import Host

JOURNAL_LINES = 500
CRASH_WINDOW_SECONDS = 30
# The journal's id for "Scheduled restart job".
RESTART_MESSAGE = "5eb03494b6584870a536b337290809b3"
_PROPERTIES = "Id,ActiveState,SubState,NRestarts,ExecMainStartTimestampMonotonic"
_KLOG_HEADER = re.compile(r"^[IWEF]\d{4} [^\]]*\] ")
# A kubelet runs on without its shutdown manager, which needs logind.
_FAILURE = re.compile(r'Error: |F\d{4} |panic: |.*command failed|E\d{4} .*"Failed to start (?!node shutdown)')


@dataclass(frozen=True)
class UnitState:
    name: str
    is_active: bool
    # Restarts by systemd after a crash. A restart on purpose does not always clear this.
    restarts: int
    # For how many seconds its present process has run. None for a unit that only runs a script.
    uptime: float | None


def managed_units(host: Host) -> list[str]:
    """Return the names of the services that nodeup has started on this machine."""
    marks = host.path(f"{paths.STATE}/done").glob("*.service")
    return sorted(mark.stem for mark in marks if paths.is_own_unit(mark.name))


def is_active(host: Host, unit: str) -> bool:
    return _active_states(host, [unit]) == ["active"]


def stopped_among(host: Host, units: Sequence[str]) -> list[str]:
    """Return those that neither run nor are about to, as one is between a crash and its restart."""
    return [unit for unit, state in zip(units, _active_states(host, units)) if state not in ("active", "activating")]


def _active_states(host: Host, units: Sequence[str]) -> list[str]:
    return host.run("systemctl", "is-active", *units, accept=(0, 3, 4)).stdout.split()


def unit_states(host: Host, names: Collection[str]) -> list[UnitState]:
    if not names:
        return []
    shown = host.run("systemctl", "show", f"--property={_PROPERTIES}", *(f"{name}.service" for name in names))
    states = []
    for block in filter(None, shown.stdout.strip().split("\n\n")):
        properties = dict(line.split("=", 1) for line in block.splitlines())
        started = int(properties["ExecMainStartTimestampMonotonic"]) / 1e6
        state = UnitState(
            name=properties["Id"].removesuffix(".service"),
            is_active=properties["ActiveState"] == "active",
            restarts=int(properties["NRestarts"]),
            uptime=None if properties["SubState"] == "exited" else time.monotonic() - started,
        )
        states.append(state)
    return states


def recent_crashes(host: Host, name: str, seconds: int) -> int:
    """Count a unit's crashes in the last seconds, but only since nodeup started it, which may have fixed them."""
    started = host.path(f"{paths.STATE}/done/{name}.service").stat().st_mtime
    since = f"--since=@{max(time.time() - seconds, started):.3f}"
    matches = (f"MESSAGE_ID={RESTART_MESSAGE}", f"UNIT={name}.service")
    journal = host.run("journalctl", "--boot", "--output=cat", since, *matches, accept=(0, 1))
    return len(journal.stdout.splitlines())


def last_words(host: Host, name: str) -> str:
    """Return the last error in a unit's log. After a bad flag, the very last lines are only its help."""
    if name.startswith("etcd-"):
        return read_complaint(host, f"{name}.service").text
    lines = journal_of(host, name) or ["nothing"]
    return redact(_KLOG_HEADER.sub("", ([line for line in lines if _FAILURE.match(line)] or lines)[-1])[:400])


def journal_of(host: Host, name: str) -> list[str]:
    query = ("journalctl", "--boot", "--output=cat", f"--lines={JOURNAL_LINES}", f"_SYSTEMD_UNIT={name}.service")
    return host.run(*query, accept=(0, 1)).stdout.splitlines()


def unit_problems(host: Host, names: Collection[str]) -> list[str]:
    problems = []
    for unit in unit_states(host, names):
        if unit.restarts > 1 and recent_crashes(host, unit.name, CRASH_WINDOW_SECONDS) > 1:
            problems.append(f"{unit.name} keeps restarting. Its log says: {last_words(host, unit.name)}")
        # What etcd's own check says is more exact.
        elif not unit.is_active and not unit.name.startswith("etcd-"):
            problems.append(f"{unit.name} is not running")
    return problems
