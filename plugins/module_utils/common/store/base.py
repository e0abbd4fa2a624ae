from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast

from ..contract.records import EtcdAnswer, EtcdRecord, GroupRecord
from ..errors import SlipwayError
from ..pki.keyset import Keyset, parse_keyset
from . import layout


class Store(Protocol):
    url: str

    def get(self, path: str) -> bytes | None: ...

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        """Write atomically. Without `replace`, keep what is there and return False."""

    def delete(self, path: str) -> None:
        """A file that is absent already is no failure."""

    def list(self, folder: str) -> list[str]:
        """Return the path of every file below a folder, sorted. An empty string is the whole store."""


class OperatorStore(Store, Protocol):
    """What the operator opens. A node's clients do without this, since user-data has to carry them."""

    def delete_all(self, paths: Sequence[str]) -> None:
        """Delete them in as few calls as the store allows."""


def damaged(store: Store, path: str, advice: str = "Restore it from a backup.") -> SlipwayError:
    return SlipwayError(f"{path} in the state store {store.url} is damaged. {advice}")


def require(store: Store, path: str) -> bytes:
    data = store.get(path)
    if data is None:
        raise SlipwayError(f"The state store {store.url} has no {path}. Run site.yml, or restore the store.")
    return data


def read_keyset(store: Store, name: str) -> Keyset:
    return parse_keyset(name, require(store, layout.keyset(name)))


def read_record(store: Store, path: str) -> dict[str, Any] | None:
    data = store.get(path)
    if data is None:
        return None
    try:
        return dict(json.loads(data))
    except (ValueError, TypeError):
        raise damaged(store, path) from None


def read_group_record(store: Store, group: str) -> GroupRecord | None:
    return cast("GroupRecord | None", read_record(store, layout.group(group)))


def read_etcd_record(store: Store, etcd_cluster: str) -> EtcdRecord | None:
    return cast("EtcdRecord | None", read_record(store, layout.etcd_cluster(etcd_cluster)))


def read_etcd_answer(store: Store, group: str) -> EtcdAnswer | None:
    return cast("EtcdAnswer | None", read_record(store, layout.etcd_answer(group)))


def record_text(record: Mapping[str, object]) -> bytes:
    return json.dumps(record, indent=2, sort_keys=True).encode() + b"\n"
