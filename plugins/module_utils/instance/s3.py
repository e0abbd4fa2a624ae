"""The state store in S3, as an instance reaches it with its own identity."""

from __future__ import annotations

import ssl
from hashlib import sha256
from urllib.parse import quote

from ..errors import SlipwayError
from ..web import Server
from .metadata import Metadata
from .signing import sign


class InstanceS3Store:
    def __init__(self, metadata: Metadata, location: dict[str, str]) -> None:
        self.url = location["url"]
        self._metadata, self._location = metadata, location
        self._server = Server(self.url, ssl.create_default_context(), proxy=location.get("proxy"))

    def get(self, path: str) -> bytes | None:
        return self._send("GET", path, b"", {}, 404)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        return self._send("PUT", path, data, {} if replace else {"If-None-Match": "*"}, 412) is not None

    def _send(self, method: str, path: str, body: bytes, headers: dict[str, str], declined: int) -> bytes | None:
        path = quote(f"/{path}")
        headers["X-Amz-Content-Sha256"] = sha256(body).hexdigest()
        headers["X-Amz-Expected-Bucket-Owner"] = self._location["owner"]
        region = self._location["region"]
        headers = sign(self._metadata.credentials(), region, "s3", method, self.url + path, headers, body)
        status, answer = self._server.request(method, path, body, headers)
        if status not in (200, declined):
            code = answer.partition(b"<Code>")[2].partition(b"<")[0].decode()
            raise SlipwayError(f"state store: {method} {self.url}{path} gave {status} {code}")
        return answer if status == 200 else None
