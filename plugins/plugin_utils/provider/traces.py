"""What a cloud tells of where, and with what, a cluster was built."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from ...module_utils.common.store.base import Store
from ..manifest.spec import StoreLocation


@dataclass(frozen=True)
class Place:
    """Where a cluster is. A part that is not known is empty."""

    cloud: str = ""
    # The id of the account or project.
    account: str = ""
    region: str = ""


@dataclass
class Inferred:
    """The variables that a cluster with no revision was built with, by name without the prefix."""

    values: dict[str, Any] = field(default_factory=dict)
    # For each that seems to have been set, to a value that cannot be read: what shows it.
    doubts: dict[str, str] = field(default_factory=dict)

    def note_ssh_key(self, key_pair: str, public_key: str, of_manifest: str) -> None:
        """Note the machines' key pair, which the manifest does not give. `public_key` is empty if it cannot be read."""
        if public_key and not of_manifest:
            self.values["ssh_public_key"] = " ".join(public_key.split()[:2])
        else:
            self.doubts["ssh_public_key"] = f"its machines have the key pair {key_pair}, not the manifest's"


class Traces(Protocol):
    @property
    def store(self) -> Store:
        """The state store, whichever place it records."""

    @property
    def place(self) -> Place:
        """Where the manifest and the credentials aim."""

    def unrecorded_place(self) -> Place:
        """Work out where the cluster is, for a store that does not record it."""

    def variables(self) -> Inferred:
        """Read the variables that only the cloud shows."""

    def volumes_predate(self, path: str) -> bool:
        """Return whether the cluster has an etcd volume from before this file of the store was last written."""


def file_written_at(location: StoreLocation, path: str) -> datetime:
    """Return when a file of a folder store was last written, in whole seconds as the clouds' stores have it."""
    return datetime.fromtimestamp(int(Path(location.path, path).stat().st_mtime), UTC)
