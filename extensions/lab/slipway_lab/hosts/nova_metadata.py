"""Nova's own metadata service, brought to each host's loopback as Neutron's agent brings it: with the caller named."""

import hmac
import http.client
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

from slipway_lab.openstack.catalog import METADATA_SECRET

ADDRESS = ("169.254.169.254", 80)


@dataclass(frozen=True)
class Caller:
    nova_port: int
    server: str
    project: str
    address: str

    def ask(self, method: str, path: str, body: bytes) -> tuple[int, str, bytes]:
        """Return the answer's status, type and body."""
        headers = {
            "X-Instance-ID": self.server,
            "X-Instance-ID-Signature": hmac.new(METADATA_SECRET.encode(), self.server.encode(), "sha256").hexdigest(),
            "X-Tenant-ID": self.project,
            "X-Forwarded-For": self.address,
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.nova_port, timeout=120)
        try:
            connection.request(method, f"/_lab/metadata/{path.lstrip('/')}", body, headers)
            response = connection.getresponse()
            return response.status, response.headers.get("Content-Type", "text/plain"), response.read()
        finally:
            connection.close()


class Handler(BaseHTTPRequestHandler):
    server: Any
    timeout = 30

    def _relay(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, kind, body = self.server.ask(self.command, self.path, sent)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = _relay

    def log_message(self, format: str, *args: Any) -> None:
        """Nova has the log."""
