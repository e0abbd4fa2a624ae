"""The state store, as a role opens it for a control-plane node that is handed files from it."""

from collections.abc import Callable
from pathlib import Path

from ....module_utils.common.contract import paths
from ....module_utils.common.store import layout
from ....module_utils.common.store.base import Store, require
from ....module_utils.common.store.folder import FolderStore
from ...core.settings import Settings
from ...state.role_node import RoleNode

# A path, its content and its mode.
File = tuple[str, bytes, int]
# The controller is unprivileged, and these hold no secret. nodeup gives it the workers' configs, which may.
_OPEN_TO_ALL = ("slipway/groups/", "slipway/nodeup/")


def handed_files(node: RoleNode, open_store: Callable[[], Store]) -> list[File]:
    """Return a node's files from the store. `node` only names them, so that no variable or result holds a secret."""
    if "store" not in node and "credential" not in node:
        return []
    store = open_store()
    files = [
        (f"{paths.STORE_COPY}/{path}", data, 0o644 if path.startswith(_OPEN_TO_ALL) else 0o600)
        for path in node.get("store", {}).get("files", ())
        if (data := store.get(path)) is not None
    ]
    if "credential" in node:
        files.append((paths.CLOUD_CREDENTIAL, require(store, layout.CLOUD_CREDENTIAL), 0o600))
    return files


def store_of(node: RoleNode, settings: Callable[[], Settings]) -> Store:
    if folder := node.get("store", {}).get("folder"):
        return FolderStore(Path(folder))
    # Imported late, for start-up time: only now are the SDK and the compiler needed.
    from ...clouds.registry import open_cloud
    from ..planning import require_plan

    given = settings()
    return open_cloud(require_plan(given).cluster, given).store
