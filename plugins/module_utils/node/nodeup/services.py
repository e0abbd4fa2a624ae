"""systemd units that are restarted exactly when something they read has changed."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...common.contract import paths
from ...common.errors import SlipwayError
from .host import Host, programs_folder
from .selinux import label
from .undo_log import track_changes
from .unit_syntax import command_line
from .units import is_active, last_words, stopped_among, unit_states

BOOT_TARGET = "multi-user.target"
TIMERS_TARGET = "timers.target"
IMAGE_UNITS = "/usr/lib/systemd/system"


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

    @property
    def environment_files(self) -> list[str]:
        settings = (setting.partition("=") for setting in self.settings)
        return [value.lstrip("-") for name, __, value in settings if name == "EnvironmentFile"]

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
            f"ExecStart={command_line(self.command)}",
            "LimitNOFILE=1048576",
            *self.settings,
            "",
            "[Install]",
            f"WantedBy={BOOT_TARGET}",
        ]
        return "\n".join(lines) + "\n"


def command(program: str, flags: Mapping[str, str | list[str]]) -> list[str]:
    """Return a program's command line. A flag with a list is given once for each entry."""
    return [f"{programs_folder()}/{program}", *(f"--{name}={value}" for name, value in _pairs(flags))]


def files_named_in(flags: Mapping[str, str | list[str]]) -> tuple[str, ...]:
    """Return the files that a program reads. A flag that ends in `path` names one that it writes or watches."""
    return tuple(value for name, value in _pairs(flags) if value.startswith("/") and not name.endswith("path"))


def _pairs(flags: Mapping[str, str | list[str]]) -> list[tuple[str, str]]:
    listed = {name: [value] if isinstance(value, str) else value for name, value in flags.items()}
    return [(name, value) for name in sorted(listed) for value in listed[name]]


def ensure_absent(host: Host, name: str, clean_up: list[str] | None = None) -> None:
    """Remove a unit that nodeup once started, and leave alone one of the image's by that name."""
    unit = f"{name}.service"
    file = host.path(f"{paths.UNITS}/{unit}")
    mark = host.path(f"{paths.STATE}/done/{unit}")
    if not mark.exists():
        return
    if file.exists():
        host.run("systemctl", "disable", "--now", unit)
        if clean_up:
            host.run(*clean_up, accept=(0, 1))
        file.unlink()
    host.run("systemctl", "daemon-reload")
    mark.unlink()
    host.status.changed(f"removed {unit}")


def ensure_running(host: Host, services: list[Service]) -> None:
    rewritten = {service.unit for service in services if host.write(f"{paths.UNITS}/{service.unit}", service.text())}
    for file in (file for service in services for file in service.environment_files):
        label(host, file, "etc_t")
    units = [service.unit for service in services]
    stopped = stopped_among(host, units)
    inputs = {service.unit: _inputs(host, service) for service in services}
    stale = [unit for unit in units if unit in rewritten or unit in stopped or not host.is_done(unit, inputs[unit])]
    host.services += [service.name for service in services if service.name not in host.services]
    if not stale:
        return
    _enable(host, stale, BOOT_TARGET)
    host.status.report("running", f"starting {', '.join(stale)}")
    for unit in stale:
        # If this run ends here, going back to the old inputs must restart the unit too.
        host.mark_done(unit, None)
    _restart(host, stale)
    for unit in stale:
        host.mark_done(unit, inputs[unit])
        host.status.changed(f"started {unit}")


def _restart(host: Host, units: list[str]) -> None:
    try:
        host.run("systemctl", "restart", *units)
    except SlipwayError:
        for unit in unit_states(host, [unit.removesuffix(".service") for unit in units]):
            if not unit.is_active:
                raise SlipwayError(f"{unit.name} does not start. Its log says: {last_words(host, unit.name)}") from None
        raise


def keep_masked(host: Host, purpose: str, units: Collection[str]) -> None:
    """Stop those of these units that the image has, for good. One that is dropped later starts at the next boot."""

    def is_masked(unit: str) -> bool:
        return host.path(f"{paths.UNITS}/{unit}").is_symlink()

    def unmask(unit: str, was_masked: bool) -> None:
        if not was_masked:
            host.run("systemctl", "unmask", unit)

    present = [unit for unit in units if host.path(f"{IMAGE_UNITS}/{unit}").exists()]
    track_changes(host, purpose, present, is_masked, unmask)
    for unit in present:
        # A unit that the manifest's hooks have replaced is theirs.
        if not is_masked(unit) and not host.path(f"{paths.UNITS}/{unit}").exists():
            host.run("systemctl", "mask", "--now", unit)
            host.status.changed(f"masked {unit}")


def ensure_timer(host: Host, timer: str, text: str) -> None:
    if host.write(f"{paths.UNITS}/{timer}", text) or not host.is_done(timer, text) or not is_active(host, timer):
        _enable(host, [timer], TIMERS_TARGET)
        host.run("systemctl", "start", timer)
        host.mark_done(timer, text)


def _enable(host: Host, units: list[str], target: str) -> None:
    """Link units into a target. `systemctl enable` would reload every unit, which a new one does not need."""
    for unit in units:
        link = host.path(f"{paths.UNITS}/{target}.wants/{unit}")
        if not link.is_symlink():
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(f"{paths.UNITS}/{unit}")
    known = set(host.run("systemctl", "show", "--property=FragmentPath,NeedDaemonReload", *units).stdout.split())
    if known != {"NeedDaemonReload=no", *(f"FragmentPath={paths.UNITS}/{unit}" for unit in units)}:
        host.run("systemctl", "daemon-reload")


def _inputs(host: Host, service: Service) -> object:
    # A program is a link into a folder that is named by its checksum.
    files = [host.path(path) for path in (service.command[0], *service.inputs)]
    files += sorted(host.path(f"{paths.UNITS}/{service.unit}.d").glob("*.conf"))
    return service.text(), [os.readlink(f) if f.is_symlink() else f.is_file() and f.read_bytes() for f in files]
