from __future__ import annotations

from base64 import b64encode
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleConnectionFailure

from ..module_utils.errors import SlipwayError
from ..module_utils.nodeup import paths
from ..module_utils.store.folder import FolderStore, file_mode
from ..plugin_utils.action import Result, SlipwayAction
from ..plugin_utils.cluster.program import nodeup_program
from ..plugin_utils.cluster.user_data import boot_files
from ..plugin_utils.waiting import wait_for

OPTIONS = {"node": {"type": "dict", "required": True}, "timeout": {"type": "int", "default": 900}}
# A machine that is still booting gives every other error.
_FINAL = {
    "Host key verification failed": "Its host key is not the one that its console showed. Replace the machine.",
    "Permission denied": "Set slipway_ssh_private_key_file, or slipway_ssh_user if the image has another login.",
}


class ActionModule(SlipwayAction):
    def act(self, task_vars: dict[str, Any]) -> Result:
        options = self.validate_argument_spec(OPTIONS)[1]
        files = [
            {"path": path, "content": b64encode(content).decode(), "mode": mode}
            for path, content, mode in _files(options["node"])
        ]
        host, result = task_vars["inventory_hostname"], {}

        def outstanding() -> list[str]:
            try:
                result.update(self._execute_module(module_args={"files": files}, task_vars=task_vars))
            except AnsibleConnectionFailure as error:
                reason = " ".join(str(error).split())
                for text, advice in _FINAL.items():
                    if text in reason:
                        raise SlipwayError(f"Cannot log in to {host}: {text}. {advice}") from None
                return [f"{reason} (is this machine's address in spec.sshAccess?)"]
            return []

        wait_for(f"SSH to {host}", outstanding, options["timeout"], self.say)
        result.pop("invocation", None)
        return result


def _files(node: dict[str, Any]) -> list[tuple[str, bytes, int]]:
    """kube_env.yaml comes last: a nodeup that starts meanwhile finds all that it names."""
    reads_store = "ConfigServer" not in yaml.safe_load(str(node["kube_env"]))
    files = [
        (paths.PROGRAM, nodeup_program(), 0o644),
        (paths.NODE_CONFIG, node["config"].encode(), 0o600),
        (paths.CA, node["ca_bundle"].encode(), 0o644),
    ]
    if copy := node.get("store"):
        store = FolderStore(Path(copy["folder"]))
        stored = ((path, store.get(path)) for path in copy["files"])
        files += [(f"{paths.STORE_COPY}/{path}", data, file_mode(path)) for path, data in stored if data is not None]
    boot = boot_files(node["kube_env"], reads_store=reads_store)
    return files + [(path, text.encode(), 0o644) for path, text in reversed(boot.items())]
