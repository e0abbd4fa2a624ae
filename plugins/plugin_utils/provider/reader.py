"""Cached reads of a live cloud. A denied call raises UnseenError, so that what depends on it is unknown."""

from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import Any, TypeVar, cast

from ..core.waiting import each
from ..prover.world import UnseenError

T = TypeVar("T")


class CachingReader:
    def __init__(self) -> None:
        # The calls that the operator has turned out not to be allowed.
        self.denied: set[str] = set()
        self._answers: dict[str, Any] = {}
        self._locks: dict[str, Lock] = {}

    def _once(self, request: object, read: Callable[[], T]) -> T:
        key = repr(request)
        with self._locks.setdefault(key, Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = read()
                except UnseenError as error:
                    self._answers[key] = error
        if isinstance(self._answers[key], UnseenError):
            raise self._answers[key]
        return cast(T, self._answers[key])

    def _denial(self, call: str) -> UnseenError:
        self.denied.add(call)
        return UnseenError(f"The operator may not call {call}.")


def prefetch(*reads: Callable[[], object]) -> None:
    """Make these reads side by side. One that is denied fails again where its answer is needed."""

    def attempt(read: Callable[[], object]) -> None:
        with suppress(UnseenError):
            read()

    each(attempt, reads)
