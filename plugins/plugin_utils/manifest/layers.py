"""A section that both the Cluster and an InstanceGroup may give."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from .section import Section

T = TypeVar("T")


@dataclass(frozen=True)
class Layers:
    """As in kOps, the group's single values and lists replace the cluster's, and its mappings add to them."""

    cluster: Section
    group: Section

    def __contains__(self, key: str) -> bool:
        return key in self.group or key in self.cluster

    def source(self, key: str) -> Section:
        """Return the section whose value for a key counts."""
        return self.group if key in self.group else self.cluster

    def get(self, key: str, default: Any = None) -> Any:
        return self.source(key).get(key, default)

    def merged(self, read: Callable[[Section], dict[str, T]]) -> dict[str, T]:
        return {**read(self.cluster), **read(self.group)}

    def child(self, key: str) -> Layers:
        return Layers(self.cluster.child(key), self.group.child(key))
