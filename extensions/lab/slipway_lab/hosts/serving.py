"""HTTP on a socket that is inside a host."""

import socket
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any


class Serving:
    """The handler finds `subject` as its `server`."""

    def __init__(self, listener: socket.socket, handler: type[BaseHTTPRequestHandler], subject: Any) -> None:
        self._listener, self._handler, self._subject = listener, handler, subject
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with self._listener:
            while True:
                try:
                    connection, caller = self._listener.accept()
                except OSError:
                    return
                threading.Thread(target=self._serve, args=(connection, caller), daemon=True).start()

    def _serve(self, connection: socket.socket, caller: Any) -> None:
        with connection:
            self._handler(connection, caller, self._subject)
