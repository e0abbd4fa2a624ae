"""Reproducible tar archives."""

import gzip
import io
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """A file, a symbolic link, or (with neither content nor target) a folder."""

    name: str
    content: bytes | None = None
    target: str = ""
    mode: int = 0o755
    xattrs: dict[str, str] = field(default_factory=dict)


def tar(entries: Iterable[Entry]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for entry in entries:
            info = tarfile.TarInfo(entry.name)
            info.mode, info.linkname, info.size = entry.mode, entry.target, len(entry.content or b"")
            info.pax_headers = {f"SCHILY.xattr.{name}": value for name, value in entry.xattrs.items()}
            if entry.content is None:
                info.type = tarfile.SYMTYPE if entry.target else tarfile.DIRTYPE
            archive.addfile(info, io.BytesIO(entry.content or b""))
    return buffer.getvalue()


def gzipped(data: bytes) -> bytes:
    """Wrap without compressing: between hosts on one machine, bytes cost less than inflating them."""
    return gzip.compress(data, compresslevel=0, mtime=0)
