"""The controller's HTTPS routes."""

from __future__ import annotations

import json
import logging
import re
import socket
import socketserver
import ssl
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from .. import protocol
from ..errors import SlipwayError
from ..store import layout
from .bootstrap import Bootstrap
from .refusal import RefusalError, malformed

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 64 * 1024
MAX_CONNECTIONS = 512
IDLE_SECONDS = 10


class ControllerServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, address: tuple[str, int], tls: ssl.SSLContext, bootstrap: Bootstrap) -> None:
        super().__init__(address, _Handler)
        self.tls, self.bootstrap = tls, bootstrap
        self.programs: dict[str, bytes] = {}
        self._places = threading.BoundedSemaphore(MAX_CONNECTIONS)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """The TLS handshake happens here, in the connection's own thread, so a silent client holds up no other."""
        if not self._places.acquire(blocking=False):
            return
        try:
            request.settimeout(IDLE_SECONDS)
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(request, server_side=True) as connection:
                super().finish_request(connection, client_address)
        except OSError as error:
            log.debug("%s: %s", client_address[0], error)
        finally:
            self._places.release()


class _Handler(BaseHTTPRequestHandler):
    server: ControllerServer

    def do_GET(self) -> None:
        try:
            status, body = HTTPStatus.OK, self._route()
        except RefusalError as refusal:
            log.warning("refused %s: %s", self.client_address[0], refusal)
            status, body = refusal.status, f"{refusal.answer}\n".encode()
        except SlipwayError as error:
            log.error("could not serve %s: %s", self.client_address[0], error)
            status, body = HTTPStatus.SERVICE_UNAVAILABLE, f"the controller could not finish: {error}\n".encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def _route(self) -> bytes:
        if self.path == protocol.HEALTH_PATH:
            return b"ok"
        if self.path == protocol.BOOTSTRAP_PATH:
            answer = self.server.bootstrap.answer(self.headers.get("Authorization", ""), self._body())
            return json.dumps(answer).encode() + b"\n"
        if asked := re.fullmatch(f"{protocol.NODEUP_PATH}([0-9a-f]{{64}})", self.path):
            return self._nodeup(asked[1])
        raise RefusalError(HTTPStatus.NOT_FOUND, "no such route")

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > MAX_BODY_BYTES:
            raise malformed(f"the body must state its length, at most {MAX_BODY_BYTES} bytes")
        return self.rfile.read(int(length))

    def _nodeup(self, sha256: str) -> bytes:
        program = self.server.programs.get(sha256) or self.server.bootstrap.store.get(layout.nodeup(sha256))
        if program is None:
            raise RefusalError(HTTPStatus.NOT_FOUND, f"the state store has no nodeup {sha256}")
        self.server.programs[sha256] = program
        return program

    def log_message(self, format: str, *args: Any) -> None:
        """Refusals and certificates are logged where they happen; health checks are not worth a line."""
