"""SSH host keys: read from the console output that only the cloud can give, then pinned by instance id."""

import re
from collections.abc import Collection, Mapping

from ...module_utils.common.store import layout
from ...module_utils.common.store.base import read_record, record_text
from ..core.waiting import each
from ..provider.cloud import Cloud
from ..provider.machine import Machine

_BLOCK = re.compile(r"-----BEGIN SSH HOST KEY KEYS-----(.*?)-----END SSH HOST KEY KEYS-----", re.DOTALL)
_KEY = re.compile(r"\b((?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+) AAAA[A-Za-z0-9+/]+=*)")


def keys_in(console: str) -> list[str]:
    block = _BLOCK.search(console)
    return _KEY.findall(block[1]) if block else []


class HostKeys:
    """The machines' host keys. A console keeps only its last 64 KB, so the store remembers what it once showed."""

    def __init__(self, cloud: Cloud, seen: Mapping[str, list[str]] | None = None) -> None:
        """`seen` has keys that this machine has read from consoles earlier."""
        self._cloud = cloud
        self._store = cloud.store
        self._pinned: dict[str, list[str]] = read_record(self._store, layout.HOST_KEYS) or {}
        self._stored = set(self._pinned)
        self.known = {**(seen or {}), **self._pinned}

    def look_for(self, machines: list[Machine]) -> None:
        lacking = [machine for machine in machines if machine.id not in self.known]
        shown = each(lambda machine: keys_in(self._cloud.console_output(machine)), lacking)
        self.known.update({machine.id: keys for machine, keys in zip(lacking, shown, strict=True) if keys})

    def was_pinned(self, machine: Machine) -> bool:
        """Whether the store had its key at the start."""
        return machine.id in self._pinned

    def pin(self, machines: list[Machine], can_wait: Collection[str] = ()) -> bool:
        """Store the keys if any is new, but for those that can wait. Machines that are gone are forgotten with that."""
        if not self.known.keys() - self._stored - set(can_wait):
            return False
        self._stored = set(self.known)
        living = {machine.id: self.known[machine.id] for machine in machines if machine.id in self.known}
        return self._store.put(layout.HOST_KEYS, record_text(living))
