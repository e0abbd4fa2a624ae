"""A new config is on trial until the machine is healthy with it. If that never comes, nodeup rolls back."""

import json
from hashlib import sha256

from ...common.contract import paths
from ...common.contract.protocol import config_hash
from ...common.contract.records import UndoRecord
from ...common.contract.report import fingerprint, parse_kube_env, parse_node_config, why_irreversible
from ...common.errors import SlipwayError
from ...common.files import read_json, write_atomically
from .host import Host
from .last_good import Files, LastGood
from .status import FatalError
from .units import last_words, unit_states

# How long one thing may be waited for, how often a unit may crash, and how long each must then have run.
WAIT_SECONDS = 180
MOST_CRASHES = 2
STEADY_SECONDS = 5


class Trial:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._last_good = LastGood(host.path("/"))
        self._kube_env = host.read(paths.KUBE_ENV) or b""
        self._good = self._last_good.newest()
        # Each unit's count of restarts when this run first saw to it.
        self._restarts: dict[str, int] = {}

    @property
    def is_on(self) -> bool:
        """Whether a new config replaces a good one. With a first or an unchanged config, nodeup never gives up."""
        return self._good is not None and self._good[paths.KUBE_ENV] != self._kube_env

    def begin(self) -> None:
        if self.is_on:
            self._host.path(paths.UNDONE).unlink(missing_ok=True)
            self._host.status.give_up = self._give_up

    def require_steady(self) -> None:
        """Wait until every unit has stayed up: one answer between two crashes proves nothing."""

        def attempt() -> None:
            for unit in unit_states(self._host, self._host.services):
                if not unit.is_active or (unit.uptime is not None and unit.uptime < STEADY_SECONDS):
                    raise SlipwayError(f"{unit.name} has not yet run for {STEADY_SECONDS} s")

        if self.is_on:
            self._host.status.keep_trying("the units to stay up", attempt)

    def passed(self) -> None:
        files = self._last_good.installed()
        # A role may have pushed another config meanwhile, which has had no trial.
        if files[paths.KUBE_ENV] == self._kube_env and _match_kube_env(files):
            self._last_good.keep(files)

    def failed(self, complaint: str) -> bool:
        """Put the last good config in place, and return True; or return False if there is none to go back to."""
        if self._good is None or not self.is_on or self._host.read(paths.KUBE_ENV) != self._kube_env:
            return False
        return self._roll_back(self._good, complaint)

    def obey_request(self) -> bool:
        """Roll back if the operator has seen this config fail in a way that the machine cannot see."""
        request: UndoRecord = read_json(self._host.path(paths.UNDO_REQUEST))
        self._host.path(paths.UNDO_REQUEST).unlink(missing_ok=True)
        if not request or request["fingerprint"] != fingerprint(self._kube_env):
            return False
        for files in filter(None, (self._good, self._last_good.before())):
            if fingerprint(files[paths.KUBE_ENV]) == request["back_to"]:
                return self._roll_back(files, request["reason"])
        return False

    def _roll_back(self, target: Files, complaint: str) -> bool:
        configs = [parse_node_config(files[paths.NODE_CONFIG]) for files in (target, self._last_good.installed())]
        if kind := why_irreversible(*configs):
            raise FatalError(f"{complaint.rstrip('.')}. The change is {kind}, which cannot be undone")
        record: UndoRecord = {"fingerprint": fingerprint(self._kube_env), "reason": complaint}
        write_atomically(self._host.path(paths.UNDONE), json.dumps(record).encode(), 0o644)
        self._host.status.report("running", f"going back to the last good config, since {complaint}")
        self._last_good.restore(target)
        return True

    def _give_up(self, goal: str, error: SlipwayError, waited: float) -> None:
        # A member of etcd also exits while it joins or is rebuilt, and judges its own crashes.
        watched = [name for name in self._host.services if not name.startswith("etcd-")]
        for unit in unit_states(self._host, watched):
            if unit.restarts - self._restarts.setdefault(unit.name, unit.restarts) >= MOST_CRASHES:
                raise FatalError(f"{unit.name} keeps restarting. Its log says: {last_words(self._host, unit.name)}")
        if waited > WAIT_SECONDS:
            raise FatalError(f"it waited {WAIT_SECONDS} s for {goal}: {error}")


def _match_kube_env(files: Files) -> bool:
    boot = parse_kube_env(files[paths.KUBE_ENV])
    has_program = sha256(files[paths.PROGRAM]).hexdigest() == boot["Slipway"]["nodeup"]["sha256"]
    return has_program and config_hash(files[paths.NODE_CONFIG]) == boot["NodeupConfigHash"]
