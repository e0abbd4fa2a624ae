"""One dnsmasq."""

import signal
import subprocess

from slipway_lab.dataplane.render import dns
from slipway_lab.dataplane.render.nftables import INTERNET
from slipway_lab.sandbox.router import Router
from slipway_lab.shell import write_if_changed


class Resolver:
    def __init__(self, router: Router, name: str) -> None:
        self._router, self._name = router, name
        self._process: subprocess.Popen[bytes] | None = None

    def answer(self, answers: dns.Answers, address: str) -> None:
        hosts, config = (self._router.paths.state / f"{self._name}.{kind}" for kind in ("hosts", "conf"))
        names_changed = write_if_changed(hosts, dns.hosts_file(answers))
        if write_if_changed(config, dns.config(answers, address, hosts)) or not self._process:
            if self._process:
                self._process.kill()
                self._process.wait()
            self._router.ip([f"address replace {address}/32 dev lo"], INTERNET)
            command = ["dnsmasq", "--keep-in-foreground", "--user=root", "--group=root", "--pid-file"]
            self._process = self._router.spawn(self._name, [*command, "--log-facility=-", f"-C{config}"], INTERNET)
            self._router.await_listener(self._process, self._name, 53)
        elif names_changed:
            self._process.send_signal(signal.SIGHUP)
