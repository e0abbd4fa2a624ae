"""A watch on nodeup's units and files, so that the report on the Node does not lag behind a fault for a minute.

It is a shell script, since it runs on every machine for good, and a Python process would hold 20 MB.
"""

import sys

from ...common.contract import paths
from ...common.files import ensure_file
from . import reporting
from .host import Host
from .services import Service, ensure_running
from .units import managed_units

NAME = "slipway-watch"
SCRIPT = f"{paths.STATE}/watch"
WATCHED = f"{paths.STATE}/watched"
RENEW = f"{paths.RUNTIME}/renew-report"
SPARE_PROGRAM = f"{paths.RUNTIME}/reporter.pyz"
# systemd makes this link anew at each start of a unit, and removes it when the unit stops.
_INVOCATION = "/run/systemd/units/invocation:{}.service"
_SSH_SERVICES = ("ssh", "sshd")
# While nodeup holds its lock, units and files are meant to change. Timers and sockets have no link to look at.
SCRIPT_TEXT = f"""\
files() {{ flock {paths.LOCK} xargs -0 stat -c '%n %i %z' <{WATCHED}; }} 2>&1
units() {{
    systemctl is-active {reporting.TIMER} ssh.socket sshd.socket
    systemctl is-failed --quiet {reporting.SERVICE} && echo failed
}}
states=$(units)
before=$(files)$states
while sleep 1; do
    tick=$(((${{tick:-0}} + 1) % 5))
    [ $tick != 0 ] || states=$(units)
    now=$(files)$states
    [ "$now" = "$before" ] || {{ sh {RENEW} && before=$now; sleep 4; }}
done
"""
# A report that is being made may be from before the fault, so it is only waited for.
RENEW_TEXT = f"""\
[ "$(systemctl is-system-running)" != stopping ] || exit 0
[ "$(systemctl is-active {reporting.SERVICE})" != activating ] || systemctl start {reporting.SERVICE}
systemctl start {reporting.SERVICE} || {sys.executable} -I {SPARE_PROGRAM} {reporting.DISOWN_STEP}
"""


def keep_watch(host: Host) -> None:
    ensure_file(host.path(SPARE_PROGRAM), host.read(reporting.PROGRAM) or b"", 0o644)
    ensure_file(host.path(RENEW), RENEW_TEXT.encode(), 0o644)
    host.write(SCRIPT, SCRIPT_TEXT)
    # The report also tells of these, or is made from them.
    given = [paths.KUBE_ENV, *reporting.handed_paths(host), *reporting.NEEDED]
    units = [_INVOCATION.format(unit) for unit in (*managed_units(host), *_SSH_SERVICES) if unit != NAME]
    watched = [*reporting.own_files(host), *given, *units]
    ensure_file(host.path(WATCHED), "\0".join(watched).encode(), 0o600)
    description = "Renew this node's report when a unit or a file changes"
    # However the watch ends, the report says so.
    settings = (*Service.settings, f"ExecStopPost=-/bin/sh {RENEW}")
    ensure_running(host, [Service(NAME, description, ["/bin/sh", SCRIPT], inputs=(SCRIPT,), settings=settings)])
