"""A server that is asked many times a second, where a TLS handshake for each request would cost more than the rest."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException

from ...module_utils.common.web import Body, Headers, Server

# A balancer or a NAT may forget an idle connection, and tell neither end.
IDLE_SECONDS = 5


@dataclass(frozen=True)
class KeptOpen(Server):
    """A request that fails on an earlier connection is sent again on a new one, so each must be safe to repeat."""

    # Each with the time of its last answer. A thread takes one out while it uses it.
    _idle: deque[tuple[HTTPConnection, float]] = field(default_factory=deque, init=False, compare=False)

    def request(self, method: str, path: str, body: Body = None, headers: Headers = None) -> tuple[int, bytes]:
        def ask(connection: HTTPConnection) -> tuple[int, bytes]:
            try:
                response = self.send(connection, method, path, body, headers)
                answer = response.read()
            except (OSError, HTTPException):
                connection.close()
                raise
            self._idle.append((connection, time.monotonic()))
            return response.status, answer

        if earlier := self._take_idle():
            with suppress(OSError, HTTPException):
                return ask(earlier)
        with self.failures_named():
            return ask(self.connect())

    def _take_idle(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, used_at = self._idle.pop()
                if time.monotonic() - used_at < IDLE_SECONDS:
                    return connection
                connection.close()
        return None
