"""A server that is asked often: a bounded number of connections, kept open."""

from __future__ import annotations

import http.client
import socket
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from .web import Body, Headers, Server, UnreachableError

CONNECTIONS = 24
# Shorter than servers and NAT gateways keep an idle connection.
IDLE_SECONDS = 4


@dataclass(frozen=True)
class PooledServer(Server):
    """For requests that may be sent twice."""

    _places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(CONNECTIONS))
    _idle: deque[tuple[float, http.client.HTTPConnection]] = field(default_factory=deque)

    def request(self, method: str, path: str, body: Body = None, headers: Headers = None) -> tuple[int, bytes]:
        if not self._places.acquire(timeout=self.timeout):
            raise UnreachableError(f"{self.url}: connection: it answers too slowly, or not at all")
        try:
            with self.failures_named():
                if (used := self._take_idle()) is not None:
                    try:
                        return self._exchange(used, method, path, body, headers)
                    except (OSError, http.client.HTTPException) as error:
                        # Any other failure means that the server had closed the connection.
                        if isinstance(error, socket.timeout):
                            raise
                return self._exchange(self.connect(), method, path, body, headers)
        finally:
            self._places.release()

    def _take_idle(self) -> http.client.HTTPConnection | None:
        while True:
            try:
                since, connection = self._idle.pop()
            except IndexError:
                return None
            if time.monotonic() - since < IDLE_SECONDS:
                return connection
            connection.close()

    def _exchange(
        self, connection: http.client.HTTPConnection, method: str, path: str, body: Body, headers: Headers
    ) -> tuple[int, bytes]:
        try:
            response = self.send(connection, method, path, body, headers)
            answer = response.read()
        except BaseException:
            connection.close()
            raise
        if connection.sock is not None:
            self._idle.append((time.monotonic(), connection))
        return response.status, answer
