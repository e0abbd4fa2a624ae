"""One section, given both for the cluster and for a group."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from .section import Section

T = TypeVar("T")


@dataclass(frozen=True)
class Layers:
    """As in kOps, the group's single values and lists replace the cluster's, and its mappings add to them."""

    cluster: Section
    group: Section

    def giving(self, key: str) -> Section:
        return self.group if key in self.group else self.cluster

    def merged(self, read: Callable[[Section], dict[str, T]]) -> dict[str, T]:
        return {**read(self.cluster), **read(self.group)}

    def child(self, key: str) -> Layers:
        return Layers(self.cluster.child(key), self.group.child(key))
