"""The lease that keeps the operator's request to the etcd agents alive.

The run keeps changing a counter, and an agent heeds the request only while it sees the counter change. So no two
machines' clocks are compared, and a request that a killed run has left behind is never taken up.
"""

from __future__ import annotations

import time
from typing import cast

from ..contract.records import EtcdLease, EtcdRequest
from . import layout
from .base import Store, read_record, record_text

# Apart from the request, which stays the same while it stands. Like it, only the operator may write it.
LEASE = "slipway/etcd-request-lease.json"
RENEW_SECONDS = 2
LEASE_SECONDS = 12


def renew(store: Store, request_id: str, count: int) -> None:
    store.put(LEASE, record_text(EtcdLease(request=request_id, count=count)))


class RequestWatch:
    """An agent's view of the request."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lease: EtcdLease | None = None
        self._changed_at = float("-inf")
        self._is_renewed = False

    @property
    def is_active(self) -> bool:
        """Whether a run has shown itself lately, so that the store is worth a look more often."""
        return time.monotonic() - self._changed_at < LEASE_SECONDS

    def live_request(self) -> EtcdRequest | None:
        """Read the store, and return the request if its run is alive."""
        lease = cast("EtcdLease | None", read_record(self._store, LEASE))
        if lease is None:
            return None
        if lease != self._lease:
            self._is_renewed = self._lease is not None and lease["request"] == self._lease["request"]
            self._lease = lease
            self._changed_at = time.monotonic()
        if not self._is_renewed or not self.is_active:
            return None
        request = cast("EtcdRequest | None", read_record(self._store, layout.ETCD_REQUEST))
        return request if request is not None and request["id"] == lease["request"] else None
