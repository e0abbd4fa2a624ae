"""The instance groups, as the state store describes them. A new group needs no restart of the controller."""

from __future__ import annotations

import re
import threading
import time
from dataclasses import dataclass, field

from ...common.errors import SlipwayError
from ...common.store import layout
from ...common.store.base import Store, read_record

CACHE_SECONDS = 5


@dataclass(frozen=True)
class Group:
    name: str
    role: str
    labels: dict[str, str]
    config_sha256: str
    # The rest is for AWS.
    instance_profile: str = ""
    iam_roles: list[str] = field(default_factory=list)
    # The roles in each profile that the group has had before; its older machines still have them.
    former_profiles: dict[str, list[str]] = field(default_factory=dict)

    @property
    def profiles(self) -> dict[str, list[str]]:
        return {**self.former_profiles, self.instance_profile: self.iam_roles}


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
        return Group(**{key: record[key] for key in Group.__annotations__ if key in record}) if record else None
