"""HTTP requests and responses as plain values."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

Json = dict[str, Any]


@dataclass
class Request:
    method: str
    path: str
    """As sent: still percent-encoded."""
    query_string: str
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.query_string, keep_blank_values=True))

    @cached_property
    def form(self) -> dict[str, str]:
        """The parameters of a Query API call, which may be in the URL, the body or both."""
        return self.query | dict(parse_qsl(self.body.decode(errors="replace"), keep_blank_values=True))

    @property
    def host(self) -> str:
        return self.headers.get("host", "")


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, value: object, status: int = 200) -> "Response":
        return cls(status, json.dumps(value).encode(), {"Content-Type": "application/json"})
