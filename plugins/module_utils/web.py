"""One HTTP request, with failures that name the hop: name, connection or TLS."""

from __future__ import annotations

import http.client
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from .errors import SlipwayError


class UnreachableError(SlipwayError):
    pass


def describe_failure(error: object) -> str:
    if isinstance(error, socket.gaierror):
        return f"name: it does not resolve ({error.strerror})"
    if isinstance(error, ssl.SSLError):
        return f"TLS: {getattr(error, 'verify_message', None) or error}"
    if isinstance(error, (socket.timeout, TimeoutError)):
        return "connection: timed out; check the security groups and routes on the way"
    return f"connection: {error}"


@dataclass(frozen=True)
class Server:
    url: str
    tls: ssl.SSLContext | None = None
    tls_name: str | None = None
    proxy: str | None = None
    timeout: float = 10

    @contextmanager
    def open(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> Iterator[http.client.HTTPResponse]:
        url = urlsplit(self.url)
        secure = url.scheme == "https"
        peer = urlsplit(self.proxy).netloc if self.proxy else url.netloc
        connection = http.client.HTTPConnection(peer, timeout=self.timeout)
        port = url.port or (http.client.HTTPS_PORT if secure else http.client.HTTP_PORT)
        if self.proxy:
            connection.set_tunnel(url.hostname or "", port)
        else:
            connection.port = port
        try:
            with closing(connection):
                connection.connect()
                if secure:
                    tls = self.tls or ssl.create_default_context()
                    connection.sock = tls.wrap_socket(connection.sock, server_hostname=self.tls_name or url.hostname)
                connection.request(method, url.path.rstrip("/") + path, body, {"Host": url.netloc, **(headers or {})})
                yield connection.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise UnreachableError(f"{self.url}: {describe_failure(error)}") from error

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        with self.open(method, path, body, headers) as response:
            return response.status, response.read()
