"""What a cloud tells of where, and with what, a cluster was built."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from ...module_utils.common.store.base import OperatorStore
from ..core.settings import Settings
from ..manifest.spec import Cluster
from .store_checks import RemoteStore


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


class Traces(ABC):
    def __init__(self, cluster: Cluster, settings: Settings) -> None:
        self.cluster = cluster
        self.settings = settings

    @cached_property
    @abstractmethod
    def store(self) -> OperatorStore:
        """The state store, whichever place it records."""

    @cached_property
    @abstractmethod
    def place(self) -> Place:
        """Where the manifest and the credentials aim."""

    @abstractmethod
    def unrecorded_place(self) -> Place:
        """Work out where the cluster is, for a store that does not record it."""

    @abstractmethod
    def variables(self) -> Inferred:
        """Read the variables that only the cloud shows."""

    @abstractmethod
    def _volume_times(self) -> list[datetime]:
        """Return when each of the cluster's etcd volumes was made."""

    @abstractmethod
    def _public_key(self, key_pair: str) -> str:
        """Return an empty string if it cannot be read."""

    def balancer_revisions(self) -> dict[str, str]:
        """Return, by role, the revision of each balancer that kOps has made anew."""
        return {}

    def volumes_predate(self, path: str) -> bool:
        """Return whether the cluster has an etcd volume from before this file of the store was last written."""
        if isinstance(self.store, RemoteStore):
            written = self.store.written_at(path)
        else:
            # In whole seconds, as the clouds' stores have it.
            written = datetime.fromtimestamp(int(Path(self.cluster.store.path, path).stat().st_mtime), UTC)
        return any(made < written for made in self._volume_times())

    def _infer_key(self, key_pair: str, prefix: str, planned: str, inferred: Inferred) -> None:
        """Note the machines' key pair, if its prefix says that it was imported, and it is not the `planned` one."""
        ssh = self.cluster.ssh
        if not key_pair.startswith(prefix) or ssh.key_name or key_pair == planned:
            return
        if not ssh.public_key and (public_key := self._public_key(key_pair)):
            inferred.values["ssh_public_key"] = " ".join(public_key.split()[:2])
        else:
            inferred.doubts["ssh_public_key"] = f"its machines have the key pair {key_pair}, not the manifest's"
