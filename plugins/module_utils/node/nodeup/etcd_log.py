"""Reads from etcd's log why it stopped, and whether damaged data is the reason."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from .host import Host

# A crash prints the stack of every goroutine.
JOURNAL_LINES = 3000
LONGEST_QUOTE = 400

# etcd 3.4 writes text, or under systemd straight to the journal with a priority. Later versions write JSON.
_PRIORITIES = {"2": "fatal", "3": "error", "4": "warn"}
_TEXT_LINE = re.compile(r"\d{4}-\S+ \S+ ([A-Z]) \| (.*)")
_TEXT_LEVELS = {"C": "fatal", "E": "error", "W": "warn"}
_LAST_WORDS = re.compile(
    r"panic: |fatal error: |unexpected fault address|flag provided but not defined|invalid (boolean )?value"
)
_DAMAGE = re.compile(
    r"invalid database|checksum error|version mismatch|file size too small|freepages: |invalid page type"
    r"|page \d+ already freed|crc mismatch|wal: |walpb: |snap: |(cannot|failed to) (unmarshal|read WAL)|read wal error"
    r"|(failed to recover|recovering) (v3 )?backend from snapshot|raft log corrupted|data inconsistency"
)
_CRASH_IN_STORAGE = re.compile(r"^go\.etcd\.io/(bbolt|etcd\S*/mvcc)[./]", re.MULTILINE)
# The storage code fails for these too, and new data would not help.
_NOT_THE_DATA = re.compile(
    r"no space left|quota exceeded|permission denied|not permitted|read-only file system|input/output error"
    r"|cannot allocate memory|out of memory|too many open files|timeout|already locked|mmap"
)
_REMOVED = "permanently removed from the cluster"
# A run that has got this far has put the crashes before it in the past.
_SERVING = "ready to serve client requests"


class Line(NamedTuple):
    level: str
    text: str


@dataclass(frozen=True)
class Complaint:
    text: str
    is_damage: bool = False
    # Whether the run before crashed too, so that starting again does not help.
    is_repeated: bool = False


def read_complaint(host: Host, unit: str, since: float = 0) -> Complaint:
    """Return why the unit's etcd last stopped, or else the last thing that it complained of."""
    query = ("journalctl", "--boot", "--output=json", "--all", f"--lines={JOURNAL_LINES}", f"_SYSTEMD_UNIT={unit}")
    runs: dict[str, list[Line]] = {}
    for line in host.run(*query, "--output-fields=MESSAGE,PRIORITY,_PID", accept=(0, 1)).stdout.splitlines():
        with suppress(ValueError, KeyError):
            entry = json.loads(line)
            if int(entry["__REALTIME_TIMESTAMP"]) < since * 1e6:
                continue
            message = entry["MESSAGE"]
            # journalctl gives a line that is not printable as a list of bytes.
            text = bytes(message).decode(errors="replace") if isinstance(message, list) else str(message)
            runs.setdefault(entry["_PID"], []).append(parse_line(text, entry.get("PRIORITY", "")))
    return complaint_in(list(runs.values()))


def complaint_in(runs: list[list[Line]]) -> Complaint:
    """Judge the lines of each run of etcd, oldest first. The newest run may not have come to its crash yet."""
    crashes = [_crash(lines) for lines in runs[-3:]]
    if crashes and crashes[-1] is None and not any(_SERVING in line.text for line in runs[-1]):
        crashes.pop()
    if crashes and (last := crashes.pop()):
        return replace(last, is_repeated=bool(crashes and crashes[-1]))
    entries = runs[-1] if runs else [Line("", "nothing")]
    complaints = [text for level, text in entries if level in ("error", "warn")]
    return Complaint(_quote(complaints[-1] if complaints else entries[-1].text))


def _crash(lines: list[Line]) -> Complaint | None:
    for number, (level, text) in enumerate(lines):
        if _REMOVED in text:
            return Complaint(_quote(text))
        if level in ("fatal", "panic"):
            is_in_storage = _CRASH_IN_STORAGE.search(_first_stack(lines[number:]))
            is_damage = bool(_DAMAGE.search(text) or is_in_storage) and not _NOT_THE_DATA.search(text)
            return Complaint(_quote(text), is_damage)
    return None


def _first_stack(lines: list[Line]) -> str:
    """Return the stack of the goroutine that crashed, which Go prints first."""
    stacks = re.split(r"^goroutine \d+ .*$", "\n".join(line.text for line in lines), maxsplit=2, flags=re.MULTILINE)
    return stacks[1] if len(stacks) > 1 else ""


def parse_line(line: str, priority: str = "") -> Line:
    if match := _TEXT_LINE.match(line):
        return Line(_TEXT_LEVELS.get(match[1], ""), match[2])
    with suppress(ValueError, KeyError, TypeError):
        entry = json.loads(line)
        return Line(entry["level"], ": ".join(str(entry[key]) for key in ("msg", "error") if key in entry))
    return Line("fatal" if _LAST_WORDS.match(line) else _PRIORITIES.get(priority, ""), line)


def _quote(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text[:LONGEST_QUOTE]).rstrip(". ")
