"""The cloud API's `/_lab/` routes: what a real cloud's hardware knows and tells, and no AWS call can."""

import http.client
import json
from dataclasses import dataclass
from typing import Any

from slipway_lab.errors import LabError


@dataclass(frozen=True)
class Backchannel:
    port: int
    timeout: float = 120

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def get(self, path: str) -> Any:
        """Return the answer, or None if there is no such thing."""
        return self.send("GET", path)

    def send(self, method: str, path: str, body: bytes | dict[str, Any] | list[str] | None = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.timeout)
        kind = "text/plain" if isinstance(body, bytes) else "application/json"
        try:
            payload = json.dumps(body).encode() if isinstance(body, dict | list) else body
            connection.request(method, f"/_lab/{path}", payload, {"Content-Type": kind})
            response = connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise LabError(f"The lab's cloud API does not answer: {error}") from error
        finally:
            connection.close()
        if response.status == 404:
            return None
        if response.status >= 400:
            raise LabError(f"The lab's cloud API refused {path}: {answer.decode(errors='replace').strip()}")
        return json.loads(answer) if answer else None
