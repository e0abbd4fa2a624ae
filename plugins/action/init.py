from pathlib import Path
from shlex import quote
from typing import Any

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.clouds.registry import CLOUDS
from ..plugin_utils.operations.action import Result, SlipwayAction
from ..plugin_utils.operations.init.scaffold import Scaffold

TEXTS = {"type": "list", "elements": "str"}
OPTIONS: dict[str, dict[str, Any]] = {
    "name": {},
    "cloud": {"choices": CLOUDS, "default": "aws"},
    "zones": TEXTS,
    "access": {**TEXTS, "default": []},
    "state_store": {},
    "path": {"type": "path", "default": "cluster.yaml"},
}


class ActionModule(SlipwayAction):
    _requires_connection = False

    def act(self, task_vars: dict[str, Any]) -> Result:
        options = self.validate_argument_spec(OPTIONS)[1]
        zones = [zone.strip() for zone in options["zones"] or () if zone.strip()]
        access = [cidr.strip() for cidr in options["access"] or () if cidr.strip()]
        # Ansible's own `required` would name the options, and init.yml's user sets variables.
        if not (options["name"] and zones):
            example = "-e slipway_name=prod.example.com -e slipway_zones=eu-west-1a,eu-west-1b,eu-west-1c"
            raise SlipwayError(f"Name the cluster and its zones, as in: {example}")
        scaffold = Scaffold(options["name"], options["cloud"], zones, access, options["state_store"] or "")
        path = Path(options["path"]).absolute()
        changed = scaffold.write(path, check=self.check)
        if not access:
            self.warn(
                "Nobody can reach the API or SSH, not even you. List your own ranges, such as 198.51.100.7/32, in "
                f"kubernetesApiAccess and sshAccess in {path}; or give init.yml slipway_access."
            )
        elif any(cidr.endswith("/0") for cidr in access):
            self.warn("The API and the bastion take calls from anywhere. Narrow that with slipway_access.")
        self.say(f"Read {path}, and create {scaffold.store} if it does not exist. Then see what would be built:")
        self.say(f"  ansible-playbook slipway.cluster.plan -e {quote(f'slipway_manifest={path}')}")
        return {"changed": changed, "path": str(path)}
