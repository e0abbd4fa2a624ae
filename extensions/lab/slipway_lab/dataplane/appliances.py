"""The HAProxy behind each interface of a load balancer or an endpoint."""

import csv
import socket
from pathlib import Path
from urllib.parse import quote

from slipway_lab.backchannel import Backchannel
from slipway_lab.dataplane.model import Balancer, Interface, Network
from slipway_lab.dataplane.render import haproxy
from slipway_lab.errors import LabError
from slipway_lab.sandbox.router import Port, Router
from slipway_lab.shell import write_if_changed

# A reply to a preserved client address is for HAProxy, though the address is not its own.
TRANSPARENCY = """
    ip rule add fwmark 1 table 100
    ip route add local default dev lo table 100
    nft 'add table ip replies
         add chain ip replies divert { type filter hook prerouting priority mangle; }
         add rule ip replies divert meta l4proto tcp socket transparent 1 meta mark set 1'
"""
# As on AWS, a balancer calls from any of these, so an ACL must let the replies to all of them through.
CALLING_PORTS = """
    add table ip calls
    add chain ip calls spread { type nat hook postrouting priority srcnat; }
    add rule ip calls spread meta l4proto tcp fib saddr type local masquerade to :1024-65535 fully-random
"""


class Appliance:
    def __init__(self, router: Router, port: Port) -> None:
        self.port, self._router = port, router
        self.folder = router.paths.state / "appliances" / port.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.socket = router.scratch / f"{port.name}.sock"
        self._cgroup = router.cgroup.child(port.name)
        self._config: str | None = None

    def configure(self, config: str) -> None:
        """Start a process that takes over the listening sockets. The old one lives until its connections end."""
        if config == self._config:
            return
        file, pid_file = self.folder / "haproxy.cfg", self.socket.with_suffix(".pid")
        file.write_text(config)
        command: list[str | Path] = ["haproxy", "-D", "-f", file, "-p", pid_file]
        if self._config is not None:
            command += ["-x", self.socket, "-sf", pid_file.read_text().strip()]
        self._router.run(command, port=self.port, cgroup=self._cgroup)
        self._config = config

    def checks(self) -> dict[tuple[str, str], bool]:
        """Return whether each checked server is up, by its backend's name and its own."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(str(self.socket))
            connection.sendall(b"show stat -1 4 -1\n")
            with connection.makefile() as answer:
                rows = [row for row in csv.DictReader(answer) if row["status"] != "no check"]
        return {(row["# pxname"], row["svname"]): row["status"].startswith("UP") for row in rows}

    def stop(self) -> None:
        self._cgroup.destroy()


class BalancerNode(Appliance):
    def __init__(self, router: Router, port: Port, cloud: Backchannel, delay: float) -> None:
        super().__init__(router, port)
        self._cloud, self._delay = cloud, delay
        self.servers: list[haproxy.Server] = []
        self._healthy: set[tuple[str, str]] = set()
        router.run(["sh", "-ec", TRANSPARENCY], port=port)
        router.run(["nft", "-f", "-"], CALLING_PORTS, port)

    def serve(self, balancer: Balancer, node: Interface, network: Network) -> None:
        for arn in {listener.certificate for listener in balancer.listeners if listener.certificate}:
            self._fetch_certificate(arn)
        self.read_health()
        servers = haproxy.servers(balancer, node, network)
        if self.servers and not servers:
            self._hang_up()
        unchanged = {(s.key, s.listener.pool) for s in self.servers}
        healthy = {s.key for s in servers if (s.key, s.listener.pool) in unchanged} & self._healthy
        write_if_changed(self.folder / "health", haproxy.health_state(servers, healthy))
        self.configure(haproxy.balancer_config(balancer, servers, self.folder, self.socket, self._delay))
        self.servers, self._healthy = servers, healthy

    def _hang_up(self) -> None:
        """A balancer closes the connections to its targets once they have been deregistered."""
        self.stop()
        self._cgroup, self._config = self._router.cgroup.child(self.port.name), None

    def is_healthy(self, server: haproxy.Server) -> bool:
        return server.key in self._healthy

    def read_health(self) -> None:
        if self.servers:
            self._healthy = {key for key, is_up in self.checks().items() if is_up}

    def _fetch_certificate(self, arn: str) -> None:
        file = haproxy.certificate_file(self.folder, arn)
        if not file.exists():
            if not (pair := self._cloud.get(f"certificates?arn={quote(arn)}")):
                raise LabError(f"A listener names the certificate {arn}, which the cloud does not have.")
            file.write_text(f"{pair['certificate'].strip()}\n{pair['private_key']}")
