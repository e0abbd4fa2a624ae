from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import SlipwayError


@contextmanager
def failing_as(failure: str, advice: str = "") -> Iterator[None]:
    """Report an OSError in the block as the failure, with the system's reason and the advice."""
    try:
        yield
    except OSError as error:
        raise SlipwayError(f"{failure}: {error.strerror}. {advice}".rstrip()) from None


def write_atomically(path: Path, data: bytes, mode: int, *, replace: bool = True) -> None:
    """Write so that readers see the old file or the new one. Without `replace`, raise if the file exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_json(path: Path) -> Any:
    """A file that is missing or empty reads as an empty mapping."""
    return json.loads(read_if_present(path) or b"{}")


def holds(path: Path, data: bytes, mode: int) -> bool:
    return read_if_present(path) == data and path.stat().st_mode & 0o7777 == mode


def ensure_file(path: Path, data: bytes, mode: int) -> bool:
    """Return whether the file had to be written."""
    if holds(path, data, mode):
        return False
    write_atomically(path, data, mode)
    return True
