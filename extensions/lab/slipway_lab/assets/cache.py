"""Folders that are built once and then shared by every lab on the machine."""

import shutil
from collections.abc import Callable
from pathlib import Path

from slipway_lab.paths import cache_dir, locked
from slipway_lab.shell import say


def cached(name: str, what: str, build: Callable[[Path], None]) -> Path:
    """Return the cache's folder of that name, built first if need be. It appears whole or not at all."""
    final = cache_dir() / name
    if final.exists():
        return final
    workshop = cache_dir() / "building" / name.replace("/", "_")
    workshop.mkdir(parents=True, exist_ok=True)
    with locked(workshop):
        if not final.exists():
            say(what)
            draft = workshop / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            build(draft)
            final.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(final)
    return final
