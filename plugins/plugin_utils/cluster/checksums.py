"""The SHA-256 of every download, from the file that its makers publish beside it."""

from __future__ import annotations

import http.client
import re
import ssl
import urllib.error
import urllib.request
from functools import partial

from ...module_utils.errors import SlipwayError
from ...module_utils.web import describe_failure
from ..manifest.findings import Findings
from ..model.assets import Asset
from ..settings import Settings
from ..waiting import each

TIMEOUT_SECONDS = 20
MAX_BYTES = 1 << 20
ATTEMPTS = 3


def fetch_checksums(assets: list[Asset], settings: Settings, findings: Findings) -> dict[str, str]:
    """Return them by the download's URL, leaving out those that the manifest gives."""
    assets = [asset for asset in assets if not asset.sha256]
    opener, checksums = _opener(settings), {}
    urls = list(dict.fromkeys(asset.checksum_url for asset in assets))
    listings = dict(zip(urls, each(partial(_fetch, opener), urls), strict=True))
    failures: dict[str, list[str]] = {}
    for asset in assets:
        text, failure = listings[asset.checksum_url]
        if checksum := checksum_in(text, asset.url.rpartition("/")[2]):
            checksums[asset.url] = checksum
        else:
            failures.setdefault(failure or "it lists no SHA-256 for the file", []).append(asset.checksum_url)
    for failure, (first, *others) in failures.items():
        more = f" (and {len(others)} more)" if others else ""
        advice = "Check that the version exists, and that this machine can reach that host or the mirror."
        findings.error("checksum", "spec.assets", f"Cannot read {first}{more}: {failure}. {advice}")
    return checksums


def checksum_in(listing: str, file_name: str) -> str:
    """Read the output of sha256sum, signed or not; or a bare checksum."""
    entries = re.findall(r"^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S+))?[ \t\r]*$", listing, re.MULTILINE)
    return next((str(digest).lower() for digest, name in entries if name.rpartition("/")[2] in ("", file_name)), "")


def _opener(settings: Settings) -> urllib.request.OpenerDirector:
    tls = ssl.create_default_context()
    if settings.mirror_ca_file:
        try:
            tls.load_verify_locations(settings.mirror_ca_file)
        except OSError as error:
            raise SlipwayError(f"slipway_mirror_ca_file: cannot load {settings.mirror_ca_file}: {error}") from None
    proxies = dict.fromkeys(("http", "https"), settings.proxy) if settings.proxy else None
    return urllib.request.build_opener(urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=tls))


def _fetch(opener: urllib.request.OpenerDirector, url: str) -> tuple[str, str]:
    """Return the text, or else why there is none."""
    failure = ""
    for _ in range(ATTEMPTS):
        try:
            with opener.open(url, timeout=TIMEOUT_SECONDS) as response:
                return response.read(MAX_BYTES).decode(errors="replace"), ""
        except urllib.error.HTTPError as error:
            failure = f"the server answered {error.code}"
            if error.code < http.client.INTERNAL_SERVER_ERROR:
                break
        except (OSError, http.client.HTTPException) as error:
            failure = describe_failure(error.reason if isinstance(error, urllib.error.URLError) else error)
    return "", failure
