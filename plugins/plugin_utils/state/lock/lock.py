"""The lock in the state store. It needs only "create unless it exists", which S3, Swift and folders all have.

The first lease is created at a fixed path. An abandoned lease is never overwritten, which two runs could do at once:
its successor is created at a path made from its token. The last lease of that chain holds the lock.
"""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.base import Store, damaged, record_text
from ...core.reading import forget_answers, read_afresh
from .runs import Runner

FOLDER = "slipway/lock"
FIRST = f"{FOLDER}/held.json"
# The newest lease again. It outlasts the release, and so shows that a run has come and gone.
LATEST = f"{FOLDER}/latest.json"
LEASE_SECONDS = 120


class LockedError(SlipwayError):
    pass


@dataclass(frozen=True)
class Lease:
    token: str
    holder: Runner
    since: int
    expires: int

    @property
    def successor(self) -> str:
        return f"{FOLDER}/after-{self.token}.json"

    @property
    def abandoned(self) -> bool:
        return self.expires < time.time() or self.holder.has_ended()


class Lock:
    """Make it before reading what a change is planned from, and take it only once there is something to write.

    `keep` is called when the lock has been won, to see to its renewal.
    """

    def __init__(self, store: Store, runner: Runner, keep: Callable[[Lock], None] = lambda lock: None) -> None:
        self.runner = runner
        self._store = store
        self._keep = keep
        # In this order, a run that begins meanwhile shows in one or the other.
        self._latest = store.get(LATEST)
        self._chain = self._read_chain()
        # `take` cannot notice a run that has come and gone before now.
        forget_answers()

    @property
    def held(self) -> bool:
        """Whether this run held the lock when the store was last read."""
        return bool(self._chain) and self._last.holder == self.runner

    @property
    def left_behind(self) -> bool:
        """Whether a run has died holding it. Taking and releasing it clears that away."""
        return bool(self._chain) and self._last.abandoned

    def refuse_if_busy(self) -> None:
        if self._chain and not self.held and not self._last.abandoned:
            lease = self._last
            raise LockedError(
                f"{self._store.url} is locked by {lease.holder}, since {_clock(lease.since)}. Run again once that has "
                f"ended. If it was killed, the lock expires at {_clock(lease.expires)}."
            )

    def take(self) -> None:
        """Take the lock, or fail. A run that holds it may call this again, to make sure that it still does."""
        read_afresh()
        if self.renew():
            return
        self.refuse_if_busy()
        now = int(time.time())
        lease = Lease(secrets.token_hex(8), self.runner, now, now + LEASE_SECONDS)
        path = self._last.successor if self._chain else FIRST
        text = record_text(asdict(lease))
        # The answer proves nothing: a retried request meets its own first try, and the chain may have been released.
        self._store.put(path, text, replace=False)
        self._chain = self._read_chain()
        if not self.held and self._store.get(path) == text:
            self._store.delete(path)
        self.refuse_if_busy()
        if not self.held or self._store.get(LATEST) != self._latest:
            self.release()
            raise LockedError(f"Another run has worked on {self._store.url} since this one read it. Run again.")
        # Tried once, before a store gets any key: a cluster that runs on such a store must not lose its operator.
        if self._latest is None and self._store.put(path, text, replace=False):
            self.release()
            raise SlipwayError(
                f"{self._store.url} ignores If-None-Match, so two runs could overwrite each other's keys. Keep the "
                "state in another store. If this is the Swift API of Ceph's gateway, its S3 API will do."
            )
        self._store.put(LATEST, text)
        self._latest = text
        self._keep(self)

    def ensure_held(self) -> None:
        """Like `take`, but with no call while the lease has so long to run that no one could have taken it over."""
        if not self.held or self._last.expires < time.time() + LEASE_SECONDS / 2:
            self.take()

    def renew(self) -> bool:
        """Extend the lease if this run holds the lock, and return whether it does."""
        self._chain = self._read_chain()
        if self.held and self._last.expires < time.time() + LEASE_SECONDS * 0.9:
            lease = replace(self._last, expires=int(time.time()) + LEASE_SECONDS)
            self._store.put(list(self._chain)[-1], record_text(asdict(lease)))
        return self.held

    def release(self) -> None:
        self._chain = self._read_chain()
        if self.held:
            # The first goes first. Otherwise an abandoned lease would be the last again, and be taken over.
            for path in self._chain:
                self._store.delete(path)
            self._chain = {}

    def __enter__(self) -> Lock:
        self._outermost = not self.held
        self.take()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if self._outermost:
                self.release()
        except SlipwayError:
            # What made the work fail may fail this too, and matters more.
            if error is None:
                raise

    @property
    def _last(self) -> Lease:
        return list(self._chain.values())[-1]

    def _read_chain(self) -> dict[str, Lease]:
        chain: dict[str, Lease] = {}
        path = FIRST
        while path not in chain and (lease := self._read(path)):
            chain[path] = lease
            path = lease.successor
        return chain

    def _read(self, path: str) -> Lease | None:
        if (text := self._store.get(path)) is None:
            return None
        try:
            record = json.loads(text)
            holder = Runner(**{name: record["holder"][name] for name in Runner.__dataclass_fields__})
            token = bytes.fromhex(record["token"]).hex()
            return Lease(token, replace(holder, pid=int(holder.pid)), int(record["since"]), int(record["expires"]))
        except (KeyError, TypeError, ValueError):
            raise damaged(self._store, path, "If no run is under way, delete it.") from None


class NoLock(Lock):
    """For check mode, which writes nothing and so need wait for no one."""

    def __init__(self) -> None:
        self._chain = {}

    def take(self) -> None:
        pass

    def release(self) -> None:
        pass


OpenLock = Callable[[Store], Lock]


def _clock(seconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))
