"""systemd-networkd reads its settings only when it starts."""

from ...common.contract import paths
from .boot import Node
from .units import is_active

UNIT = "systemd-networkd.service"
STEP = "networkd"
FOLDERS = ("/etc/systemd/network/", "/etc/systemd/networkd.conf.d/")


def set_up_network(node: Node) -> None:
    """A restart may drop a node's address for a moment, so one with pods takes new settings at its next boot."""
    host = node.host
    must_restart = node.cloud.free_interfaces(node)
    settings = {path: host.read(path) for path in sorted(host.written) if path.startswith(FOLDERS)}
    is_new = bool(settings) and not host.is_done(STEP, settings)
    if must_restart or (is_new and not host.path(paths.IN_SERVICE).exists()):
        if is_active(host, UNIT):
            host.run("systemctl", "restart", UNIT)
            host.status.changed(f"restarted {UNIT}")
        host.mark_done(STEP, settings)
