"""The state store in S3, as an instance reaches it with its own identity."""

from __future__ import annotations

import ssl
from hashlib import sha256
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlencode, urlsplit
from xml.etree.ElementTree import fromstring

from ....common.errors import SlipwayError
from ....common.web import Server
from .metadata import Metadata
from .signing import sign

# User-data carries this file, and not the contract.
if TYPE_CHECKING:
    from ....common.contract.kube_env import StoreLocation


class InstanceS3Store:
    def __init__(self, metadata: Metadata, location: StoreLocation) -> None:
        self.url = location["url"]
        self._metadata = metadata
        self._location = location
        # The bucket is the host's first label or, if its name has dots, the path's first folder.
        url = urlsplit(self.url)
        bucket = "/" + url.path.split("/")[1] if url.netloc.startswith("s3.") else ""
        self._root = unquote(url.path[len(bucket) + 1 :]) + "/"
        tls = ssl.create_default_context()
        self._server = Server(f"{url.scheme}://{url.netloc}{bucket}", tls, proxy=location.get("proxy"))

    def get(self, path: str) -> bytes | None:
        return self._send("GET", quote(self._root + path), declined=404)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        return self._send("PUT", quote(self._root + path), data, 412, only_new=not replace) is not None

    def delete(self, path: str) -> None:
        self._send("DELETE", quote(self._root + path), declined=204)

    def list(self, folder: str) -> list[str]:
        query = {"list-type": "2", "prefix": self._root + (folder and f"{folder}/")}
        paths = []
        while True:
            page = fromstring(self._send("GET", "?" + urlencode(sorted(query.items()), quote_via=quote)) or b"")
            paths += [(key.text or "")[len(self._root) :] for key in page.iterfind("{*}Contents/{*}Key")]
            query["continuation-token"] = page.findtext("{*}NextContinuationToken", "")
            if not query["continuation-token"]:
                return paths

    def _send(
        self, method: str, path: str, body: bytes = b"", declined: int = 0, only_new: bool = False
    ) -> bytes | None:
        url = f"{self._server.url}/{path}"
        headers = {"If-None-Match": "*"} if only_new else {}
        headers["X-Amz-Content-Sha256"] = sha256(body).hexdigest()
        headers["X-Amz-Expected-Bucket-Owner"] = self._location["owner"]
        headers = sign(self._metadata.credentials(), self._location["region"], "s3", method, url, headers, body)
        status, answer = self._server.request(method, f"/{path}", body, headers)
        if status not in (200, declined):
            code = answer.partition(b"<Code>")[2].partition(b"<")[0].decode()
            raise SlipwayError(f"state store: {method} {url} gave {status} {code}")
        return answer if status == 200 else None
