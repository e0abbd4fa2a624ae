"""What one run of a playbook has done so far. Each of its tasks is a process, so this goes through a local file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ....module_utils.common.files import read_json, write_atomically
from ...provider.machine import Machine
from .steps import Before


@dataclass
class Notes:
    # Of each group: the fingerprint of its config, and a key that also covers the files which a role hands over.
    wanted: dict[str, str] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    # Each out-of-date machine as the round has found it: the fields of `Before`.
    before: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The key with which a machine's step has ended well. It does not get that step again.
    done: dict[str, str] = field(default_factory=dict)
    # The machines and groups that the run goes on without, and why.
    left: dict[str, str] = field(default_factory=dict)
    # Why a group's next launch will fail. Only the first round proves that.
    no_launch: dict[str, str] = field(default_factory=dict)
    # What the first half of a step has to tell the second: the fields of `Begun`.
    begun: dict[str, Any] | None = None
    # Where an unfinished relay stands: the fields of `RelayState`.
    relay: dict[str, Any] | None = None
    # The group of each machine that the relay will drain once the user's tasks have run for it.
    offered: dict[str, str] = field(default_factory=dict)
    # The machines that this run has caused to be launched, and the groups of which --limit or a tag leaves any out.
    successors: list[str] = field(default_factory=list)
    limited: list[str] = field(default_factory=list)
    # Whether a node has been drained, so that slipway_pause comes before the next.
    has_drained: bool = False
    by_terraform: bool = False
    has_waited_for_quorum: bool = False
    changes: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(**read_json(file))

    def save(self, file: Path) -> None:
        write_atomically(file, json.dumps(asdict(self)).encode(), 0o600)

    def before_of(self, machine: str) -> Before:
        return Before(**self.before.get(machine, {}))

    def may_change(self, machine: Machine) -> bool:
        """One that something else has started is taken to be within the limit only if its whole group is."""
        return machine.id in self.successors or machine.group.name not in self.limited

    def has_proved(self, group: str, machine: str) -> bool:
        return machine in self.done and self.done[machine] == self.keys.get(group)

    def excused(self) -> set[str]:
        """Return what the health verdict may ignore. A sick machine must not hold up its own repair."""
        unsound = {name for name, before in self.before.items() if not before["is_sound"]}
        return {*self.left, *unsound}
