"""Requests to mirrors and to upstream sites, from a node or from the operator's machine."""

import hashlib
import http.client
import ssl
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .egress import Egress, without_login
from .errors import SlipwayError
from .web import basic, describe_failure, proxy_headers

CHUNK_BYTES = 1 << 20
STALL_SECONDS = 30
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: " (it wants a login: check slipway_logins)",
    HTTPStatus.PROXY_AUTHENTICATION_REQUIRED: " (the proxy wants a login: check slipway_logins)",
}


class DownloadError(SlipwayError):
    def __init__(self, url: str, reason: str, status: int = 0) -> None:
        super().__init__(f"{url}: {reason}")
        self.reason = reason
        self.status = status


class _Route(urllib.request.BaseHandler):
    """Adds the login and the proxy anew after each redirect, so that a password goes to its own host only."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress

    def default_open(self, request: urllib.request.Request) -> None:
        url = request.full_url
        redirected_to_plain = request.unverifiable and request.type != "https"
        if (login := self._egress.login_for(url)) and not redirected_to_plain:
            request.add_unredirected_header("Authorization", basic(login))
        if proxy := self._egress.proxy_for(url):
            request.set_proxy(urlsplit(without_login(proxy)).netloc, "http")
            for name, value in proxy_headers(proxy).items():
                request.add_unredirected_header(name, value)


class Downloader:
    def __init__(self, egress: Egress) -> None:
        tls = ssl.create_default_context()
        if egress.ca:
            tls.load_verify_locations(cadata=egress.ca)
        # With no proxy of ours, the environment's is used.
        environment = urllib.request.ProxyHandler({} if egress.proxy else None)
        self._egress = egress
        self._opener = urllib.request.build_opener(
            _Route(egress), environment, urllib.request.HTTPSHandler(context=tls)
        )

    @contextmanager
    def open(self, url: str, **request: Any) -> Iterator[http.client.HTTPResponse]:
        try:
            with self._opener.open(urllib.request.Request(url, **request), timeout=STALL_SECONDS) as response:
                yield response
        except urllib.error.HTTPError as error:
            error.close()
            advice = next((text for status, text in _ADVICE.items() if status == error.code), "")
            raise DownloadError(url, f"the server answered {error.code}{advice}", error.code) from error
        except (OSError, http.client.HTTPException) as error:
            reason = describe_failure(error.reason if isinstance(error, urllib.error.URLError) else error)
            if proxy := self._egress.proxy_for(url):
                reason = f"through the proxy {without_login(proxy)}: {reason}"
            raise DownloadError(url, reason) from error

    def save(self, url: str, target: Path) -> str:
        """Return the SHA-256 of what was written."""
        digest = hashlib.sha256()
        with target.open("wb") as file, self.open(url) as response:
            while chunk := response.read(CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
            if response.length:
                raise DownloadError(url, f"connection: closed {response.length} bytes early")
        return digest.hexdigest()
