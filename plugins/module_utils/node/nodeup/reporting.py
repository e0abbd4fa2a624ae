"""Making this node's report, and keeping it on its Node, where it is read with no SSH."""

from __future__ import annotations

import json
import shutil
import socket
import sys
import time
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from ...common.contract import paths
from ...common.contract.records import UndoRecord
from ...common.contract.report import ANNOTATION, NO_REPORT, REPUBLISH_SECONDS, Report, handed_digest, report_of_files
from ...common.errors import SlipwayError
from ...common.files import ensure_file, read_json
from .boot import Node
from .etcd.health import EtcdHealth, etcd_health
from .host import Host
from .last_good import LastGood
from .renewal import API_SECONDS, annotate, annotate_node
from .spare import spare_client
from .standing import announce
from .unit_syntax import command_line
from .units import is_active, managed_units, unit_problems

PRINT_STEP = "report"
PUBLISH_STEP = "publish"
DISOWN_STEP = "disown"
# A copy of nodeup that stays when the machine goes back to a release which makes no report.
PROGRAM = f"{paths.STATE}/reporter.pyz"
WRITTEN = f"{paths.STATE}/written.json"
PUBLISHED = f"{paths.RUNTIME}/published"
LEAST_FREE_BYTES = 32 << 20
SSH_PORT = 22
GREETING_SECONDS = 3
BOOT_ID = "/proc/sys/kernel/random/boot_id"

SERVICE = "slipway-report.service"
TIMER = "slipway-report.timer"
# What a report is made with, besides the files that it tells of.
NEEDED = (PROGRAM, WRITTEN, paths.REPORTER, paths.MACHINE, paths.IN_SERVICE)
TIMER_TEXT = """\
[Unit]
Description=Keep this node's report up to date

[Timer]
OnActiveSec=15
OnUnitInactiveSec=60
AccuracySec=5

[Install]
WantedBy=timers.target
"""


def install_reporter(host: Host) -> None:
    """Install the report's program and unit. These writes are not counted as changes."""
    command = [sys.executable, "-I", PROGRAM]
    unit = (
        "[Unit]\nDescription=Put this node's report on its Node, and its standing on the console\n"
        "StartLimitIntervalSec=0\n\n"
        "[Service]\nType=oneshot\nLogLevelMax=notice\nSyslogLevel=notice\n"
        "StandardOutput=journal+console\nSyslogIdentifier=nodeup\n"
        f"ExecStart={command_line([*command, PUBLISH_STEP])}\n"
    )
    ensure_file(host.path(PROGRAM), host.read(paths.PROGRAM) or b"", 0o644)
    ensure_file(host.path(paths.REPORTER), f"#!/bin/sh\nexec {' '.join(command)} {PRINT_STEP}\n".encode(), 0o755)
    service = host.path(f"{paths.UNITS}/{SERVICE}")
    is_loaded = service.exists()
    if ensure_file(service, unit.encode(), 0o644) and is_loaded:
        host.run("systemctl", "daemon-reload")


def own_files(host: Host) -> list[str]:
    return [path for path in sorted(host.written) if paths.is_own_file(path)]


def handed_paths(host: Host) -> list[str]:
    return [*read_json(host.path(paths.HANDED)).get("files", ()), paths.CLOUD_CREDENTIAL]


def note_written_files(host: Host) -> None:
    """Remember nodeup's own files as this run leaves them."""
    digests = {path: _digest(host, path) for path in own_files(host)}
    ensure_file(host.path(WRITTEN), json.dumps(digests).encode(), 0o600)


def make_report(host: Host, node: Node | None) -> Report:
    """Describe this machine. `node` is None while the machine has no node config."""
    undone: UndoRecord = read_json(host.path(paths.UNDONE))
    written = read_json(host.path(WRITTEN))
    good = (LastGood(host.path("/")).newest() or {}).get(paths.KUBE_ENV, b"")
    in_service = host.path(paths.IN_SERVICE).exists()
    etcd = etcd_health(node) if node and in_service else EtcdHealth(has_quorum=False)
    problems = [*_disk_problems(host), *unit_problems(host, managed_units(host)), *etcd.problems]
    if host.is_done(TIMER, TIMER_TEXT) and not is_active(host, TIMER):
        problems.append(f"{TIMER} is not running")
    if in_service and node is None:
        problems.append(f"{paths.NODE_CONFIG}, {paths.KUBE_ENV} or {paths.MACHINE} is missing or damaged")
    installed = host.read(paths.KUBE_ENV) or b""
    return replace(
        report_of_files(good, installed, host.read(paths.STATUS) or b"", in_service=in_service),
        undone=undone.get("fingerprint", ""),
        undone_because=undone.get("reason", ""),
        altered=[path for path, digest in written.items() if _digest(host, path) != digest],
        problems=problems,
        warnings=etcd.warnings,
        handed=_handed(host),
        sshd=sshd_problem(node.machine.address) if node else "",
        boot_id=(host.read(BOOT_ID) or b"").decode().strip(),
    )


def publish(host: Host, node: Node | None, *, aloud: bool = False) -> bool:
    """Put the report on the Node unless it is there already. Return whether it is there now."""
    report = make_report(host, node)
    if node and aloud:
        announce(node, report.problems)
    text = report.text()
    mark = host.path(PUBLISHED)
    if host.read(PUBLISHED) == text.encode() and time.time() - mark.stat().st_mtime < REPUBLISH_SECONDS:
        return True
    try:
        _put_on_node(host, node, replace(report, published_at=int(time.time())).text())
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(text)
    except (SlipwayError, OSError):
        # The standing says why.
        return False
    return True


def disown(host: Host) -> bool:
    """Add to the report on the Node that no new one can be made. Return whether it says so now."""
    try:
        host.path(PUBLISHED).unlink(missing_ok=True)
        kube, name = spare_client(host, API_SECONDS)
        found = kube.get(f"/api/v1/nodes/{name}") or {}
        last = Report.parse(found.get("metadata", {}).get("annotations", {}).get(ANNOTATION, ""))
        if last and NO_REPORT not in last.problems:
            annotate(kube, name, ANNOTATION, replace(last, problems=[*last.problems, NO_REPORT]).text())
    except (SlipwayError, OSError):
        return False
    return True


def sshd_problem(address: str, port: int = SSH_PORT) -> str:
    """An open port proves nothing, since systemd may hold it for an sshd that cannot start."""
    try:
        with socket.create_connection((address, port), GREETING_SECONDS) as connection:
            greeting = connection.recv(4)
    except OSError as error:
        return error.strerror or str(error)
    return "" if greeting == b"SSH-" else "it does not greet"


def _put_on_node(host: Host, node: Node | None, text: str) -> None:
    if node:
        with suppress(SlipwayError, OSError, LookupError):
            return annotate_node(node, ANNOTATION, text)
    return annotate(*spare_client(host, API_SECONDS), ANNOTATION, text)


def _digest(host: Host, path: str) -> str:
    return sha256(host.read(path) or b"").hexdigest()


def _handed(host: Host) -> str:
    return handed_digest({path: _digest(host, path) for path in handed_paths(host) if host.path(path).exists()})


def _disk_problems(host: Host) -> list[str]:
    is_full = shutil.disk_usage(host.path(paths.STATE)).free < LEAST_FREE_BYTES
    return [f"the disk of {paths.STATE} is full. Free some of it, or replace the machine."] if is_full else []
