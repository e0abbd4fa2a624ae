"""A store in a bucket or container, and whether it is fit to hold a cluster's keys."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from ...module_utils.common.store.base import Store
from ..core.findings import Findings
from ..core.reading import once
from ..core.waiting import each
from ..state.lock import lock

FIELD = "spec.configBase"


class RemoteStore(ABC):
    url: str

    def get(self, path: str) -> bytes | None:
        if path.startswith(f"{lock.FOLDER}/"):
            return self._download(path)
        return once((self.url, path), partial(self._read, path))

    def _read(self, path: str) -> bytes | None:
        """A store may know the answer without a download."""
        return self._download(path)

    @abstractmethod
    def _download(self, path: str) -> bytes | None: ...

    @abstractmethod
    def inspect(self, findings: Findings) -> None:
        """Report a store that is public as an error, and one that keeps no old versions as a warning."""

    @abstractmethod
    def location_for_control_plane(self) -> dict[str, str]: ...

    @abstractmethod
    def written_at(self, path: str) -> datetime:
        """Return when a file was last written, in whole seconds."""

    @abstractmethod
    def neighbours(self) -> list[str]:
        """Return the names of the folders that have the same parent as this store's."""

    def known_to_hold(self, files: Mapping[str, bytes]) -> set[str]:
        """Return the paths that are seen to have this content, without a call for each. Any other must be read."""
        paths = self._listed_with(files)
        for path in paths:
            # Whoever asks for the file next needs no call either.
            once((self.url, path), partial(bytes, files[path]))
        return paths

    def _listed_with(self, files: Mapping[str, bytes]) -> set[str]:
        """A store whose listings may lag behind its files, as Swift's do, can tell of none."""
        return set()

    @abstractmethod
    def delete(self, path: str) -> None: ...

    def delete_all(self, paths: Sequence[str]) -> None:
        each(self.delete, paths)


def known_to_hold(store: Store, files: Mapping[str, bytes]) -> set[str]:
    """Also of use before a read, with what the file is likely to hold: a right guess saves the download."""
    return store.known_to_hold(files) if isinstance(store, RemoteStore) else set()


def check_store(store: Store, findings: Findings) -> None:
    if isinstance(store, RemoteStore):
        store.inspect(findings)


def warn_of_no_versions(findings: Findings, place: str, command: str) -> None:
    message = f"{place} keeps no old versions, so a key or a backup that is deleted or overwritten is lost."
    findings.warning("unversioned-store", FIELD, f"{message} Turn versioning on: `{command}`.")
