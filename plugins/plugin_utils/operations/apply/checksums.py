"""The SHA-256 of every download: read from its checksum file or computed, and compared with the store's record."""

import re
import ssl
from collections.abc import Iterable, Mapping
from functools import partial
from hashlib import sha256
from http import HTTPStatus
from urllib.parse import unquote

from ....module_utils.common.download import Downloader, DownloadError
from ....module_utils.common.egress import Egress
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, read_record, record_text
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import each
from ...core.wording import abridged
from ...manifest.egress import certificates_in
from ...manifest.spec import Cluster
from ...model.assets import Asset
from ...provider.store_checks import known_to_hold
from ...state.stored_configs import stored_configs

MAX_BYTES = 1 << 20
ATTEMPTS = 3
# A bucket that may not be listed answers 403 for a file that it lacks.
_ABSENT = ("the server answered 404", "the server answered 403")


def fetch_checksums(assets: list[Asset], settings: Settings, findings: Findings) -> dict[str, str]:
    """Return checksums by URL, except those that the manifest gives and those of optional files that are absent."""
    assets = [asset for asset in assets if not asset.sha256]
    downloader = operator_downloader(settings)
    checksums = {}
    urls = list(dict.fromkeys(asset.checksum_url or asset.url for asset in assets))
    unlisted = frozenset(asset.url for asset in assets if not asset.checksum_url)
    listings = dict(zip(urls, each(partial(_fetch, downloader, unlisted), urls), strict=True))
    failures: dict[str, list[str]] = {}
    for asset in assets:
        url = asset.checksum_url or asset.url
        text, failure = listings[url]
        if checksum := checksum_in(text, unquote(asset.url.rpartition("/")[2])):
            checksums[asset.url] = checksum
        elif not asset.optional or (failure and not failure.startswith(_ABSENT)):
            failures.setdefault(failure or "it lists no SHA-256 for the file", []).append(url)
    for failure, failed in failures.items():
        advice = "Check that the version exists, and that this machine can reach that host or the mirror."
        findings.error("checksum", "spec.assets", f"Cannot read {abridged(failed, 1)}: {failure}. {advice}")
    return checksums


def pin_checksums(
    store: Store, cluster: Cluster, fetched: Mapping[str, str], accepted: Iterable[str], findings: Findings
) -> list[tuple[str, str, bytes]]:
    """Refuse a download that has changed under its URL. Return the store's file of checksums, if it must be written."""
    known_to_hold(store, {layout.CHECKSUMS: record_text(fetched)})
    record = read_record(store, layout.CHECKSUMS)
    pinned = _pinned_in_configs(store, cluster) if record is None else record
    accepted = {checksum.lower() for checksum in accepted}
    for url, checksum in fetched.items():
        if pinned.get(url, checksum) != checksum and checksum not in accepted:
            message = (
                f"{url} has changed since this cluster first used it: its SHA-256 was {pinned[url]}, and is now "
                f"{checksum}. Put the former file back. If you trust the new one, list its checksum in "
                "slipway_accept_checksums."
            )
            findings.error("checksum-changed", "spec.assets", message)
    # URLs that have left the manifest stay, since an earlier version may come back.
    wanted = {**pinned, **fetched}
    return [] if wanted == record else [("checksums", layout.CHECKSUMS, record_text(wanted))]


def _pinned_in_configs(store: Store, cluster: Cluster) -> dict[str, str]:
    """Return the checksums in the stored node configs, for a store that has no file of checksums."""
    configs = stored_configs(store, cluster.groups)
    return {asset["url"]: asset["sha256"] for config in configs for asset in config["Assets"]}


def checksum_in(listing: str, file_name: str) -> str:
    """Read the output of sha256sum, signed or not; or a bare checksum."""
    entries = re.findall(r"^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S+))?[ \t\r]*$", listing, re.MULTILINE)
    return next((str(digest).lower() for digest, name in entries if name.rpartition("/")[2] in ("", file_name)), "")


def operator_downloader(settings: Settings) -> Downloader:
    """Return this machine's downloader. It uses slipway_proxy or the environment, and not the manifest's proxy."""
    try:
        return Downloader(Egress(settings.proxy, (), certificates_in(settings.mirror_ca_file), settings.logins))
    except ssl.SSLError as error:
        raise SlipwayError(f"slipway_mirror_ca_file: cannot load {settings.mirror_ca_file}: {error}") from None


def _fetch(downloader: Downloader, unlisted: frozenset[str], url: str) -> tuple[str, str]:
    """Return the text, or else why there is none."""
    failure = ""
    for __ in range(ATTEMPTS):
        try:
            with downloader.open(url) as response:
                if url in unlisted:
                    return sha256(response.read()).hexdigest(), ""
                return response.read(MAX_BYTES).decode(errors="replace"), ""
        except DownloadError as error:
            failure = error.reason
            if 0 < error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
    return "", failure
