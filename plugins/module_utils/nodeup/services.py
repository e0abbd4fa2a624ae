"""systemd units that are restarted exactly when something they read has changed."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from . import paths
from .host import Host


@dataclass(frozen=True)
class Service:
    name: str
    description: str
    command: list[str]
    # Files that the program reads at start.
    inputs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    settings: tuple[str, ...] = ("Restart=always", "RestartSec=2")

    @property
    def unit(self) -> str:
        return f"{self.name}.service"

    def text(self) -> str:
        after = " ".join(("network-online.target", *(f"{name}.service" for name in self.after)))
        lines = [
            "[Unit]",
            f"Description={self.description}",
            "Wants=network-online.target",
            f"After={after}",
            "StartLimitIntervalSec=0",
            *self.conditions,
            "",
            "[Service]",
            "ExecStart=" + " \\\n  ".join(quote(word) for word in self.command),
            "LimitNOFILE=1048576",
            *self.settings,
            "",
            "[Install]",
            "WantedBy=multi-user.target",
        ]
        return "\n".join(lines) + "\n"


def quote(word: str) -> str:
    """One argument of ExecStart, with nothing left for systemd to expand or split."""
    if re.fullmatch(r"[\w/=:,.@+-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return '"' + escaped.replace("%", "%%").replace("$", "$$") + '"'


def command(program: str, flags: dict[str, str]) -> list[str]:
    return [f"{paths.BIN}/{program}", *(f"--{name}={value}" for name, value in sorted(flags.items()))]


def files_named_in(flags: dict[str, str]) -> tuple[str, ...]:
    return tuple(value for value in flags.values() if value.startswith((paths.PKI, "/var/lib/")))


def ensure_running(host: Host, services: list[Service]) -> None:
    rewritten = {service.unit for service in services if host.write(f"{paths.UNITS}/{service.unit}", service.text())}
    units = [service.unit for service in services]
    states = host.run("systemctl", "is-active", *units, accept=(0, 3, 4)).stdout.split()
    inputs = {service.unit: _inputs(host, service) for service in services}
    stale = [
        unit
        for unit, state in zip(units, states)
        if unit in rewritten or state not in ("active", "activating") or not host.is_done(unit, inputs[unit])
    ]
    if not stale:
        return
    # Enabling also makes systemd read the unit files again.
    host.run("systemctl", "enable", *stale)
    host.status.report("running", f"starting {', '.join(stale)}")
    host.run("systemctl", "restart", *stale)
    for unit in stale:
        host.mark_done(unit, inputs[unit])
        host.status.changed(f"started {unit}")


def _inputs(host: Host, service: Service) -> object:
    # A program is a link into a folder that is named by its checksum.
    files = [host.path(path) for path in (service.command[0], *service.inputs)]
    return service.text(), [os.readlink(f) if f.is_symlink() else f.is_file() and f.read_bytes() for f in files]
