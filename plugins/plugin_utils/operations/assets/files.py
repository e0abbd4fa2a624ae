"""Copy files to the mirror, each checked against upstream's checksum, with the checksum files beside them."""

import tempfile
from itertools import compress
from pathlib import Path

from ....module_utils.common.errors import SlipwayError
from ...core.findings import Findings
from ...core.settings import Settings
from ...core.waiting import Say, each
from ...manifest.spec import Cluster
from ..apply.checksums import fetch_checksums, operator_downloader
from .destinations import open_destination
from .listing import FileCopy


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
        """Copy what the mirror lacks, and return those URLs. A file with no other source is the user's to put there."""
        wanted = [copy for copy in copies if copy.source.url != copy.target.url and self._is_mirrored(copy.target.url)]
        sources = {copy.target.url: copy.source for copy in wanted}
        listings = {copy.target.url: copy.target.checksum_url for copy in wanted}
        findings = Findings()
        checksums = fetch_checksums(list(sources.values()), self._settings, findings)
        findings.stop_on_errors()
        digests = {}
        listing_sources = {}
        for url, source in sources.items():
            if sha256 := source.sha256 or checksums.get(source.url):
                digests[url] = sha256
                if source.checksum_url and not source.sha256:
                    listing_sources[listings[url]] = source.checksum_url
            else:
                self._say(f"  left out {url}: its source lacks it, and no image is known to need it")
        lacking = list(compress(digests, each(lambda url: self._lacks(url, digests[url]), digests)))
        if not self._check:
            each(lambda url: self._copy_file(url, sources[url].url, digests[url]), lacking)
        # Last, since a checksum file tells site.yml that the mirror has the release.
        renewed = each(lambda url: self._copy_listing(url, listing_sources[url]), listing_sources)
        stale = set(compress(listing_sources, renewed))
        return {*lacking, *(url for url in digests if listings[url] in stale)}

    def _is_mirrored(self, url: str) -> bool:
        return url.startswith(f"{self._mirror}/")

    def _lacks(self, url: str, sha256: str) -> bool:
        actual = self._destination.sha256(url.removeprefix(self._mirror))
        if actual and actual != sha256:
            raise SlipwayError(
                f"The mirror's {url} has the SHA-256 {actual}, and upstream's {sha256}. Nodes may be running it, so "
                "nothing was copied. Remove it from the mirror to have it replaced."
            )
        return not actual

    def _copy_file(self, url: str, source: str, sha256: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            if (actual := self._downloader.save(source, file)) != sha256:
                raise SlipwayError(f"{source} has the SHA-256 {actual}, not {sha256}, and was not copied.")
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
