"""The instance groups, as the state store describes them. A new group needs no restart of the controller."""

from __future__ import annotations

import re
import threading
import time

from ...common.contract.records import GroupRecord
from ...common.errors import SlipwayError
from ...common.store.base import Store, read_group_record

CACHE_SECONDS = 5


class Groups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[str, tuple[float, GroupRecord | None]] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> GroupRecord | None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
            return None
        with self._lock:
            expiry, group = self._cache.get(name, (0, None))
            if time.monotonic() >= expiry:
                try:
                    group = read_group_record(self._store, name) or None
                except SlipwayError:
                    # Nodes go on joining while the store is away.
                    if group is None:
                        raise
                self._cache[name] = (time.monotonic() + CACHE_SECONDS, group)
            return group
