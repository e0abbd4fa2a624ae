"""The state store, as a role opens it for a member that is handed files from it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils.store.base import Store
from ...module_utils.store.folder import FolderStore
from ..settings import Settings


def store_of(node: Mapping[str, Any], settings: Callable[[], Settings]) -> Store:
    if folder := node.get("store", {}).get("folder"):
        return FolderStore(Path(folder))
    # Only now are the SDK and the compiler needed.
    from ..clouds import open_cloud
    from ..compiler import require_plan

    given = settings()
    return open_cloud(require_plan(given).cluster, given).store
