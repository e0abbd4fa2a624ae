from __future__ import annotations

from pathlib import Path
from shlex import quote
from typing import Any

from ansible.utils.display import Display

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.files import read_if_present, write_atomically
from ..plugin_utils.core.settings import Settings
from ..plugin_utils.operations.action import Result, SlipwayAction
from ..plugin_utils.operations.init.scaffold import Starter
from ..plugin_utils.operations.planning import require_plan

TEXTS = {"type": "list", "elements": "str"}
OPTIONS: dict[str, dict[str, Any]] = {
    "name": {},
    "cloud": {"choices": ["aws", "openstack"], "default": "aws"},
    "zones": TEXTS,
    "access": {**TEXTS, "default": []},
    "state_store": {},
    "path": {"type": "path", "default": "cluster.yaml"},
}


class ActionModule(SlipwayAction):
    _requires_connection = False

    def act(self, task_vars: dict[str, Any]) -> Result:
        given = self.validate_argument_spec(OPTIONS)[1]
        zones, access = ([one.strip() for one in given[key] or () if one.strip()] for key in ("zones", "access"))
        if not (given["name"] and zones):
            example = "-e slipway_name=prod.example.com -e slipway_zones=eu-west-1a,eu-west-1b,eu-west-1c"
            raise SlipwayError(f"Name the cluster and its zones, as in: {example}")
        starter = Starter(given["name"], given["cloud"], zones, access, given["state_store"] or "")
        text = starter.text()
        path = Path(given["path"]).absolute()
        require_plan(Settings(manifest_text=text, offline=True))
        changed = self._write(path, text.encode())
        if not access:
            Display().warning(
                "Nobody can reach the API or SSH, not even you. List your own ranges, such as 198.51.100.7/32, in "
                f"kubernetesApiAccess and sshAccess in {path}; or give init.yml slipway_access."
            )
        elif any(entry.endswith("/0") for entry in access):
            Display().warning("The API and the bastion take calls from anywhere. Narrow that with slipway_access.")
        self.say(f"Read {path}, and create {starter.store} if it does not exist. Then see what would be built:")
        self.say(f"  ansible-playbook slipway.cluster.plan -e {quote(f'slipway_manifest={path}')}")
        return {"changed": changed, "path": str(path)}

    def _write(self, path: Path, content: bytes) -> bool:
        try:
            present = read_if_present(path)
            if present not in (None, content):
                raise SlipwayError(f"{path} exists, and is left as it is. Set slipway_manifest to another file.")
            if present is None and not self._task.check_mode:
                write_atomically(path, content, 0o644)
        except OSError as error:
            raise SlipwayError(f"Cannot write {path}: {error.strerror}. Set slipway_manifest.") from None
        return present is None
