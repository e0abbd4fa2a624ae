"""HAProxy as an Octavia amphora. Neutron's rules on its port enforce the listeners' allowed ranges."""

from pathlib import Path

from slipway_lab.dataplane.openstack.model import Balancer, Monitor
from slipway_lab.dataplane.render.haproxy import FALL, RISE, check_interval, preamble


def config(balancer: Balancer, socket: Path, delay: float) -> str:
    lines = [*preamble(socket, idle=50), "  retries 3", "  option redispatch", "  timeout connect 5s"]
    for listener in balancer.listeners:
        monitor = listener.monitor
        lines += [f"listen port{listener.port}", f"  bind {balancer.address}:{listener.port}"]
        lines += [f"  timeout client {listener.client_timeout}", f"  timeout server {listener.member_timeout}"]
        if monitor and monitor.type in ("HTTP", "HTTPS"):
            codes = monitor.codes.replace(" ", "")
            lines += [f"  option httpchk GET '{monitor.path}'", f"  http-check expect status {codes}"]
        for member in listener.members:
            check = _check(monitor, member.check_port, delay) if monitor else ""
            lines.append(f"  server {member.id} {member.address}:{member.port}{check}")
    return "\n".join([*lines, ""])


def _check(monitor: Monitor, port: int, delay: float) -> str:
    tls = " check-ssl verify none" if monitor.type in ("HTTPS", "TLS-HELLO") else ""
    return f" check port {port} inter {check_interval(delay)} rise {RISE} fall {FALL}{tls}"
