"""The instance groups, as the state store describes them. A new group needs no restart of the controller."""

from __future__ import annotations

import re
import threading
import time
from dataclasses import dataclass

from ..errors import SlipwayError
from ..store import layout
from ..store.base import Store, read_record

CACHE_SECONDS = 5


@dataclass(frozen=True)
class Group:
    name: str
    role: str
    instance_profile: str
    iam_roles: list[str]
    labels: dict[str, str]
    config_sha256: str


class Groups:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cache: dict[str, tuple[float, Group | None]] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Group | None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
            return None
        with self._lock:
            expiry, group = self._cache.get(name, (0, None))
            if time.monotonic() >= expiry:
                try:
                    group = self._read(name)
                except SlipwayError:
                    # Nodes go on joining while the store is away.
                    if group is None:
                        raise
                self._cache[name] = (time.monotonic() + CACHE_SECONDS, group)
            return group

    def _read(self, name: str) -> Group | None:
        record = read_record(self._store, layout.group(name))
        # A later release may store more.
        return Group(**{field: record[field] for field in Group.__annotations__}) if record else None
