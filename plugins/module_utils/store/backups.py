"""etcd backups in the state store. They have etcd-manager's layout, so that either tool reads the other's."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from hashlib import sha256
from typing import IO

from ..errors import SlipwayError
from .base import Store, record_text

DATA, META = "etcd.backup.gz", "_etcd_backup.meta"
# What follows the time in a name. etcd-manager puts a number there.
BY_TIMER, ON_REQUEST = "timer", "request"
HOUR, DAY = 3600, 86400

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_NAME = re.compile(r"(.{20})-(\w+)")
_CHUNK_BYTES = 1 << 20
_HASH_BYTES = sha256().digest_size


@dataclass(frozen=True, order=True)
class Backup:
    time: int
    origin: str

    @property
    def name(self) -> str:
        return f"{datetime.fromtimestamp(self.time, timezone.utc).strftime(_TIME_FORMAT)}-{self.origin}"

    @property
    def by_etcd_manager(self) -> bool:
        return self.origin.isdigit()

    def path(self, folder: str, file: str) -> str:
        return f"{folder}/{self.name}/{file}"


def parse_name(name: str) -> Backup | None:
    if found := _NAME.fullmatch(name):
        try:
            time = datetime.strptime(found[1], _TIME_FORMAT).replace(tzinfo=timezone.utc)
        except ValueError:
            return None
        return Backup(int(time.timestamp()), found[2])
    return None


def list_backups(store: Store, folder: str) -> list[Backup]:
    """Oldest first. The meta file is written last and deleted first, so a backup that has one is whole."""
    return _having(store.list(folder), folder, META)


def _having(paths: Iterable[str], folder: str, file: str) -> list[Backup]:
    places = (path[len(folder) + 1 :].partition("/") for path in paths)
    return sorted(backup for name, _, rest in places if rest == file and (backup := parse_name(name)))


def add_backup(store: Store, folder: str, backup: Backup, data: bytes, etcd_version: str, members: int) -> None:
    cluster = {"memberCount": members, "etcdVersion": etcd_version}
    meta = {"etcdVersion": etcd_version, "timestamp": str(backup.time), "clusterSpec": cluster}
    store.put(backup.path(folder, DATA), data)
    store.put(backup.path(folder, META), record_text(meta))


def remove_backup(store: Store, folder: str, backup: Backup) -> None:
    for file in (META, DATA):
        store.delete(backup.path(folder, file))


def outdated(backups: list[Backup], now: float, hourly: int, daily: int) -> list[Backup]:
    """The timer's are thinned to one an hour, then one a day. Others stay for the whole time; the newest for ever."""
    periods: set[tuple[int, int]] = set()
    found = []
    for backup in backups[:-1]:
        age = now - backup.time
        if age > max(hourly, daily):
            found.append(backup)
        elif age > HOUR and backup.origin == BY_TIMER:
            span = HOUR if age < hourly else DAY
            if (span, backup.time // span) in periods:
                found.append(backup)
            periods.add((span, backup.time // span))
    return found


def prune(store: Store, folder: str, now: float, hourly: int, daily: int) -> None:
    paths = store.list(folder)
    whole = _having(paths, folder, META)
    cut_off = [backup for backup in set(_having(paths, folder, DATA)) - set(whole) if now - backup.time > DAY]
    for backup in (*outdated(whole, now, hourly, daily), *cut_off):
        remove_backup(store, folder, backup)


def unpack(name: str, data: bytes, target: IO[bytes] | None = None) -> None:
    """Check the snapshot against the hash that etcd has put at its end, and write it out."""
    digest, tail = sha256(), b""
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as source:
            while chunk := source.read(_CHUNK_BYTES):
                if target is not None:
                    target.write(chunk)
                held = tail + chunk
                digest.update(held[:-_HASH_BYTES])
                tail = held[-_HASH_BYTES:]
    except (gzip.BadGzipFile, EOFError, zlib.error):
        tail = b""
    if tail != digest.digest():
        raise SlipwayError(f"The backup {name} is damaged. Name another in slipway_backup.")
