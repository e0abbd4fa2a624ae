"""One cluster's settings and its state store, which every part of a cloud may use."""

from functools import cached_property

from ...module_utils.common.store.base import OperatorStore
from .place import require_same_place
from .traces import Traces


class Session:
    # The kind of bucket that the cloud's machines can read.
    own_store_scheme: str

    def __init__(self, traces: Traces) -> None:
        self.traces = traces
        self.cluster = traces.cluster
        self.settings = traces.settings

    @cached_property
    def store(self) -> OperatorStore:
        require_same_place(self.traces, self.cluster)
        return self.traces.store

    def control_plane_uses_store(self) -> bool:
        """Whether control-plane nodes reach the store itself, and not a copy that the role pushes."""
        return self.cluster.store.scheme == self.own_store_scheme
