"""SSH host keys: read from the console output that only the cloud can give, then pinned by instance id."""

from __future__ import annotations

import re

from ...module_utils.aws.session import Aws
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record, record_text
from ..aws.fleet import Machine, console_output
from ..waiting import each

_BLOCK = re.compile(r"-----BEGIN SSH HOST KEY KEYS-----(.*?)-----END SSH HOST KEY KEYS-----", re.DOTALL)
_KEY = re.compile(r"\b((?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+) AAAA[A-Za-z0-9+/]+=*)")


def keys_in(console: str) -> list[str]:
    block = _BLOCK.search(console)
    return _KEY.findall(block[1]) if block else []


class HostKeys:
    """The console keeps only its last 64 KB, so the store remembers what it once showed."""

    def __init__(self, aws: Aws, store: Store) -> None:
        self._aws, self._store = aws, store
        self._pinned: dict[str, list[str]] = read_record(store, layout.HOST_KEYS) or {}
        self.known = dict(self._pinned)

    def look_for(self, machines: list[Machine]) -> None:
        lacking = [machine.id for machine in machines if machine.id not in self.known]
        found = each(lambda instance: keys_in(console_output(self._aws, instance)), lacking)
        self.known.update({instance: keys for instance, keys in zip(lacking, found, strict=True) if keys})

    def pin(self, machines: list[Machine]) -> bool:
        """Return whether there was anything new. Machines that are gone are forgotten at the same time."""
        if self.known.keys() <= self._pinned.keys():
            return False
        living = {machine.id: self.known[machine.id] for machine in machines if machine.id in self.known}
        return self._store.put(layout.HOST_KEYS, record_text(living))
