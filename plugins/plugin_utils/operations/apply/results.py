"""Each group's `node`, as a task returns it for the roles."""

from hashlib import sha256
from pathlib import Path

from ansible import constants

from ....module_utils.common.files import write_atomically
from ...state.role_node import RoleNode


def nodes_result(nodes: dict[str, RoleNode]) -> dict[str, RoleNode]:
    return {group: _with_config_on_disk(node) for group, node in nodes.items()}


def _with_config_on_disk(node: RoleNode) -> RoleNode:
    """Move the config to a file that Ansible removes at exit: it may hold secrets, and results are logged."""
    node = node.copy()
    text = node.pop("config").encode()
    file = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"slipway-{sha256(text).hexdigest()}.yaml")
    write_atomically(file, text, 0o600)
    node["config_file"] = str(file)
    return node
