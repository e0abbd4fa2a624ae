"""Reading each thing once, for as long as a run only looks. Its first write or wait ends that.

The parts of a run open the cloud each for itself, and from many threads, so the answers belong to the process.
"""

import pickle
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar, cast

T = TypeVar("T")

# A look can take long, as when SSH is slow. No decision is to rest on an older answer.
FRESH_SECONDS = 60


@dataclass
class _Entry:
    lock: Lock = field(default_factory=Lock)
    value: Any = None
    expires: float = float("-inf")


@dataclass
class _Look:
    is_open: bool = False
    answers: dict[Hashable, _Entry] = field(default_factory=dict)
    constants: dict[Hashable, _Entry] = field(default_factory=dict)


_look = _Look()


@contextmanager
def reading_once() -> Iterator[None]:
    """Share answers within the block. Inside another such block, which has not been ended, go on with its answers."""
    if _look.is_open:
        yield
        return
    _look.is_open = True
    try:
        yield
    finally:
        read_afresh()


def is_sharing() -> bool:
    """Tell whether a wider read than is needed now could serve later ones too."""
    return _look.is_open


def read_afresh() -> None:
    """End the sharing. Whatever writes, or waits for a change, must call this first."""
    _look.is_open = False
    _look.constants = {}
    forget_answers()


def forget_answers() -> None:
    """See that no later read gets an answer from before now."""
    _look.answers = {}


def once(request: Hashable, read: Callable[[], T]) -> T:
    """Return the answer to the request. Each caller gets its own copy, which it may change."""
    if not _look.is_open:
        return read()
    return cast(T, pickle.loads(_kept(_look.answers, request, lambda: pickle.dumps(read()))))


def constant(request: Hashable, read: Callable[[], T]) -> T:
    """Like `once`, for what no run can change, such as a connection or a bucket's region. It is not copied."""
    return _kept(_look.constants, request, read, float("inf")) if _look.is_open else read()


def _kept(entries: dict[Hashable, _Entry], request: Hashable, read: Callable[[], T], life: float = FRESH_SECONDS) -> T:
    entry = entries.setdefault(request, _Entry())
    with entry.lock:
        if entry.expires <= time.monotonic():
            entry.value = read()
            entry.expires = time.monotonic() + life
        return cast(T, entry.value)
