from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import SlipwayError
from ..files import failing_as, read_if_present, write_atomically


class FolderStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.url = f"file://{root}"

    def get(self, path: str) -> bytes | None:
        with failing_as(f"Cannot read {self.root / path} in the state store"):
            return read_if_present(self.root / path)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        if not replace and self.get(path) is not None:
            return False
        try:
            write_atomically(self.root / path, data, 0o600, replace=replace)
        except OSError as error:
            if isinstance(error, FileExistsError) and self.get(path) is not None:
                return False
            raise SlipwayError(f"Cannot write {self.root / path} in the state store: {error.strerror}.") from error
        return True

    def delete(self, path: str) -> None:
        with failing_as(f"Cannot delete {self.root / path} in the state store"):
            (self.root / path).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in list(Path(path).parents)[:-1]:
                (self.root / folder).rmdir()

    def delete_all(self, paths: Sequence[str]) -> None:
        for path in paths:
            self.delete(path)

    def list(self, folder: str) -> list[str]:
        # A name that starts with a dot is the draft of a write.
        files = (file for file in (self.root / folder).rglob("[!.]*") if file.is_file())
        return sorted(file.relative_to(self.root).as_posix() for file in files)
