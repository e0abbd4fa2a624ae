"""A store as it will be once some files have been written, for a preview."""

from collections.abc import Mapping

from ...module_utils.common.store.base import Store


class OverlayStore:
    def __init__(self, store: Store, files: Mapping[str, bytes]) -> None:
        self.url = store.url
        self._store = store
        self._files = files

    def get(self, path: str) -> bytes | None:
        return self._files.get(path) or self._store.get(path)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        raise AssertionError("a preview writes nothing")

    def delete(self, path: str) -> None:
        raise AssertionError("a preview writes nothing")

    def list(self, folder: str) -> list[str]:
        return sorted({*self._store.list(folder), *(path for path in self._files if path.startswith(folder))})
