"""Copy files to the mirror, each checked against its makers' checksum, with the checksum files beside them."""

from __future__ import annotations

import tempfile
from itertools import compress
from pathlib import Path

from ....module_utils.common.errors import SlipwayError
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say, each
from ...manifest.spec import Cluster
from ...model.assets import Asset
from ..apply.checksums import fetch_checksums, operator_downloader
from .destinations import open_destination
from .listing import FileCopy


def _is_listed(asset: Asset) -> bool:
    return bool(asset.checksum_url and not asset.sha256)


class FileCopier:
    def __init__(self, cluster: Cluster, settings: Settings, *, check: bool, say: Say) -> None:
        self._mirror = cluster.software.file_mirror
        self._settings = settings
        self._check = check
        self._say = say
        self._downloader = operator_downloader(settings)
        place = settings.file_destination or self._mirror
        self._destination = open_destination(place, settings, cluster.region, self._downloader)

    def copy(self, copies: list[FileCopy]) -> set[str]:
        """Return the URLs that were lacking. One with no other source is the user's to put there."""
        own = {c.target.url: c for c in copies if c.source.url != c.target.url and self._is_mirrored(c.target.url)}
        findings = Findings()
        checksums = fetch_checksums([copy.source for copy in own.values()], self._settings, findings)
        findings.stop_on_errors()
        files = {
            url: (copy.source.url, copy.source.sha256 or checksums.get(copy.source.url, ""))
            for url, copy in own.items()
        }
        for url in [url for url, (_, sha256) in files.items() if not sha256]:
            self._say(f"  left out {url}: its source lacks it, and no image is known to need it")
            del files[url], own[url]
        lacks = each(lambda url: self._lacks(url, files[url][1]), files)
        lacking = list(compress(files, lacks))
        if not self._check:
            each(lambda url: self._copy_file(url, *files[url]), lacking)
        # Last, since a checksum file tells site.yml that the mirror has the release.
        listings = {c.target.checksum_url: c.source.checksum_url for c in own.values() if _is_listed(c.source)}
        renewed = each(lambda url: self._copy_listing(url, listings[url]), listings)
        stale = set(compress(listings, renewed))
        return {*lacking, *(url for url, copy in own.items() if copy.target.checksum_url in stale)}

    def _is_mirrored(self, url: str) -> bool:
        return url.startswith(f"{self._mirror}/")

    def _lacks(self, url: str, sha256: str) -> bool:
        found = self._destination.sha256(url.removeprefix(self._mirror))
        if found and found != sha256:
            raise SlipwayError(
                f"The mirror's {url} has the SHA-256 {found}, and its makers' {sha256}. Nodes may be running it, so "
                "nothing was copied. Remove it from the mirror to have it replaced."
            )
        return not found

    def _copy_file(self, url: str, source: str, sha256: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            if (found := self._downloader.save(source, file)) != sha256:
                raise SlipwayError(f"{source} has the SHA-256 {found}, not {sha256}, and was not copied.")
            self._destination.put(url.removeprefix(self._mirror), file, sha256)
        self._say(f"  copied {url}")

    def _copy_listing(self, url: str, source: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            path = url.removeprefix(self._mirror)
            sha256 = self._downloader.save(source, file)
            is_stale = self._destination.sha256(path) != sha256
            if is_stale and not self._check:
                self._destination.put(path, file, sha256)
        return is_stale
