"""Each group's `node`, as a task returns it for the roles."""

from hashlib import sha256
from pathlib import Path
from typing import Any

from ansible import constants

from ....module_utils.common.files import write_atomically


def nodes_result(nodes: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {group: _with_config_on_disk(node) for group, node in nodes.items()}


def _with_config_on_disk(node: dict[str, Any]) -> dict[str, Any]:
    """Move the config to a file that Ansible removes at exit: it may hold secrets, and results are logged."""
    text = node["config"].encode()
    file = Path(vars(constants)["DEFAULT_LOCAL_TMP"], f"slipway-{sha256(text).hexdigest()}.yaml")
    write_atomically(file, text, 0o600)
    return {**{key: value for key, value in node.items() if key != "config"}, "config_file": str(file)}
