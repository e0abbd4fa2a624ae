"""One HTTP request, with failures that name the hop: name, connection or TLS."""

from __future__ import annotations

import http.client
import socket
import ssl
from base64 import b64encode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Optional
from urllib.parse import unquote, urlsplit

from .errors import SlipwayError

Body = Optional[bytes]
Headers = Optional[dict[str, str]]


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


def basic(login: str) -> str:
    return f"Basic {b64encode(login.encode()).decode()}"


def proxy_headers(proxy: str) -> dict[str, str]:
    login = urlsplit(proxy).netloc.rpartition("@")[0]
    return {"Proxy-Authorization": basic(unquote(login))} if login else {}


@dataclass(frozen=True)
class Server:
    url: str
    tls: ssl.SSLContext | None = None
    tls_name: str | None = None
    proxy: str | None = None
    timeout: float = 10

    @property
    def _proxy_host(self) -> str:
        return urlsplit(self.proxy or "").netloc.rpartition("@")[2]

    def connect(self) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        secure = url.scheme == "https"
        port = url.port or (http.client.HTTPS_PORT if secure else http.client.HTTP_PORT)
        if self.proxy:
            connection = http.client.HTTPConnection(self._proxy_host, timeout=self.timeout)
            connection.set_tunnel(url.hostname or "", port, proxy_headers(self.proxy))
        else:
            connection = http.client.HTTPConnection(url.hostname or "", port, self.timeout)
        connection.connect()
        # Left to itself, it would reconnect without TLS.
        connection.auto_open = 0
        if secure:
            tls = self.tls or ssl.create_default_context()
            connection.sock = tls.wrap_socket(connection.sock, server_hostname=self.tls_name or url.hostname)
        return connection

    def send(
        self, connection: http.client.HTTPConnection, method: str, path: str, body: Body, headers: Headers
    ) -> http.client.HTTPResponse:
        url = urlsplit(self.url)
        connection.request(method, url.path.rstrip("/") + path, body, {"Host": url.netloc, **(headers or {})})
        return connection.getresponse()

    @contextmanager
    def failures_named(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            via = f" through the proxy {self._proxy_host}" if self.proxy else ""
            raise UnreachableError(f"{self.url}{via}: {describe_failure(error)}") from error

    def request(self, method: str, path: str, body: Body = None, headers: Headers = None) -> tuple[int, bytes]:
        with self.failures_named(), closing(self.connect()) as connection:
            response = self.send(connection, method, path, body, headers)
            return response.status, response.read()
