"""Raises a database's revision, for an etcd whose restore has no --bump-revision (before 3.4.27 and 3.5.10).

etcd starts at the revision of its last compaction if no key has a later one, and refuses watches from before it.
That number has a fixed length and no checksum, so it can be overwritten where it lies in the bbolt file.
"""

import mmap
import struct
from pathlib import Path

from ....common.errors import SlipwayError

_PAGE = struct.Struct("=QHHI")  # id, flags, number of elements, overflow
_META = struct.Struct("=IIIIQQQQQ")  # magic, version, page size, flags, root, sequence, free list, end, transaction
_ELEMENT = struct.Struct("=IIII")  # flags, the key's distance from here, the key's size, the value's size
_BUCKET = struct.Struct("=QQ")  # root page, or 0 when the page follows at once; sequence
_MAGIC = 0xED0CDAED
_LEAF = 2


def raise_revision(database: Path, revision: int) -> None:
    """The database must have been compacted once, and no etcd may have it open."""
    with database.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        magic, _, page_size = _META.unpack_from(data, _PAGE.size)[:3]
        if magic != _MAGIC:
            raise SlipwayError(f"{database} is not an etcd database")
        newest = max((_META.unpack_from(data, start + _PAGE.size) for start in (0, page_size)), key=lambda m: m[-1])
        bucket = _value_of(b"meta", data, newest[4] * page_size)
        page = _BUCKET.unpack_from(data, bucket)[0] * page_size or bucket + _BUCKET.size
        struct.pack_into(">Q", data, _value_of(b"finishedCompactRev", data, page), revision)
        data.flush()


def _value_of(key: bytes, data: mmap.mmap, page: int) -> int:
    """Both buckets that are read have a dozen keys at most, and so are one leaf."""
    _, flags, count, _ = _PAGE.unpack_from(data, page)
    for number in range(count if flags == _LEAF else 0):
        element = page + _PAGE.size + number * _ELEMENT.size
        _, distance, size, _ = _ELEMENT.unpack_from(data, element)
        if data[element + distance : element + distance + size] == key:
            return int(element + distance + size)
    raise SlipwayError(f"the database has no {key.decode()}, so its revision cannot be raised")
