"""The proxy that a manifest's egressProxy takes for granted: Debian's tinyproxy."""

import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

from slipway_lab.assets import debian
from slipway_lab.dataplane import addresses
from slipway_lab.dataplane.render.nftables import INTERNET
from slipway_lab.sandbox.router import Router, in_cache
from slipway_lab.shell import write_if_changed

NAME = "egress-proxy"
# It is outside the VPC, so it must not use the resolver of an operator who is inside.
OWN_RESOLVER = 'mount -t tmpfs tmpfs /etc && echo "nameserver $0" >/etc/resolv.conf && exec "$@"'


def program() -> Path:
    return debian.unpacked("tinyproxy-bin") / "usr/bin/tinyproxy"


class EgressProxy:
    def __init__(self, router: Router) -> None:
        self._router = router
        self._process: subprocess.Popen[bytes] | None = None
        self._url = ""

    def serve(self, url: str) -> None:
        if url == self._url:
            return
        if self._process:
            self._process.kill()
            self._process.wait()
        self._process, self._url = self._start(url) if url else None, url

    def _start(self, url: str) -> subprocess.Popen[bytes]:
        parts, state = urlsplit(url), self._router.paths.state
        login = [f"BasicAuth {parts.username} {unquote(parts.password)}"] if parts.password else []
        lines = [f"Listen {addresses.S3}", f"Port {parts.port}", "LogLevel Connect", "MaxClients 200", *login]
        write_if_changed(state / f"{NAME}.conf", "\n".join([*lines, ""]))
        alone: list[str | Path] = ["unshare", "--mount", "sh", "-c", OWN_RESOLVER, addresses.RESOLVER]
        process = self._router.spawn(NAME, [*alone, in_cache(program()), "-d", "-c", state / f"{NAME}.conf"], INTERNET)
        self._router.await_listener(process, NAME, parts.port or 0)
        return process
