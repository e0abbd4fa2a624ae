"""What a rolling update must remember if it is cut off. All else is read from the machines themselves."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields

from ...module_utils.errors import SlipwayError
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record, record_text


@dataclass
class Record:
    # slipway_replace, and the machines that it meant when it was first given.
    request: list[str] = field(default_factory=list)
    requested: list[str] = field(default_factory=list)
    # Those whose step has begun and not ended.
    under_way: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, store: Store) -> Record:
        stored = read_record(store, layout.ROLLING_UPDATE) or {}
        lists = {one.name: stored.get(one.name, []) for one in fields(cls)}
        if not all(isinstance(names, list) and all(isinstance(n, str) for n in names) for names in lists.values()):
            raise SlipwayError(
                f"{layout.ROLLING_UPDATE} in the state store {store.url} is damaged. Delete it, and uncordon any node "
                "that the last rolling update left cordoned."
            )
        return cls(**lists)

    def save(self, store: Store) -> None:
        stored = store.get(layout.ROLLING_UPDATE)
        if self == Record():
            if stored is not None:
                store.delete(layout.ROLLING_UPDATE)
        elif (text := record_text(asdict(self))) != stored:
            store.put(layout.ROLLING_UPDATE, text)
