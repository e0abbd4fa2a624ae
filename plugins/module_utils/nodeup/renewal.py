"""A timer runs nodeup every day, and nodeup renews whatever certificate is near its end."""

from __future__ import annotations

from . import paths
from .host import Host

TIMER = "slipway-nodeup.timer"
# Spread over half a day, so that neither the members nor all workers restart together.
TIMER_TEXT = """\
[Unit]
Description=Renew this node's certificates in time

[Timer]
OnCalendar=daily
RandomizedDelaySec=12h

[Install]
WantedBy=timers.target
"""


def schedule_renewal(host: Host) -> None:
    if host.write(f"{paths.UNITS}/{TIMER}", TIMER_TEXT) or not host.is_done(TIMER, TIMER_TEXT):
        host.run("systemctl", "enable", "--now", TIMER)
        host.mark_done(TIMER, TIMER_TEXT)
