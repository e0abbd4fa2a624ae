from __future__ import annotations

import threading

from ...common.store.base import Store

KEPT = 64


class HashedFiles:
    """Files that the store names by their hash. They never change, so a storm of nodes costs one read of each."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._files: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def get(self, path: str) -> bytes | None:
        if (known := self._files.get(path)) is not None:
            return known
        with self._lock:
            data = self._files.get(path) or self._store.get(path)
            if data is not None:
                self._files[path] = data
                if len(self._files) > KEPT:
                    del self._files[next(iter(self._files))]
            return data
