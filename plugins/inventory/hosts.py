# Copyright: the Slipway maintainers
# GNU General Public License v3.0 or later (see LICENSE)

DOCUMENTATION = r"""
name: hosts
short_description: The machines of a cluster that Slipway built
description:
  - Finds the cluster's running instances by tag. Each host is named by its instance id, as its Node is.
  - Private machines are reached through the bastion. Host keys come from the cloud's console output, and are checked.
    A key that is not known yet is fetched when SSH first needs it, and so is a bastion that has been replaced.
  - The groups are C(slipway_control_plane), C(slipway_api_server), C(slipway_node), C(slipway_bastion),
    C(slipway_group_NAME) for each InstanceGroup and C(slipway_cluster_NAME), with underscores for dashes and dots.
  - Each host has C(slipway_cluster_name), C(slipway_role), C(slipway_instance_group), C(slipway_region),
    C(slipway_zone), C(slipway_instance_type), C(slipway_image_id), C(slipway_node_labels), C(slipway_tags),
    C(slipway_private_address), C(slipway_public_address) and C(slipway_reachable).
  - The source is a YAML file whose name ends in C(slipway.yml) or C(slipway.yaml). Beside the options it takes the
    playbooks' C(slipway_*) variables. A relative C(slipway_manifest) starts from the file's folder.
  - A manifest that is a template sees the extra variables, the source's other keys, and the variables of
    O(slipway_cluster_host) or else of the group C(all).
author: The Slipway maintainers (!UNKNOWN)
version_added: 0.1.0
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: The name of this plugin.
    required: true
    choices: [slipway.cluster.hosts]
  slipway_cluster_host:
    description:
      - The cluster's host in an earlier source of the inventory. Its variables fill in what this source leaves out.
      - Each machine gets a variable of this name.
    type: str
    version_added: 0.3.0
  self_contained:
    description:
      - Put the host keys and the jump through the bastion in each host's variables, and not in files on this machine.
      - For an inventory that is stored and used elsewhere, as in AWX. It needs OpenSSH 8.5.
      - Each key that the state store has not pinned then costs one call to the cloud.
    type: bool
    default: false
  host_key_timeout:
    description:
      - How many seconds to wait for a new machine's console to show its host key.
      - SSH waits when it connects to that machine. With O(self_contained), the inventory waits as it is read.
    type: int
    default: 120
    version_added: 0.3.0
"""

EXAMPLES = r"""
# prod.slipway.yml; then: ansible -i prod.slipway.yml slipway_node -m ping
plugin: slipway.cluster.hosts
slipway_manifest: prod/cluster.yaml
keyed_groups:
  - {key: slipway_zone, prefix: zone}
  - {key: slipway_node_labels, prefix: label}
groups:
  large: slipway_instance_type.endswith('xlarge')
compose:
  team: slipway_tags.team | default('none')
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/ansible-inventory
cache_timeout: 300
"""

import gc
import json
import re
import shlex
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleParserError
from ansible.inventory.helpers import get_group_vars
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.vars import combine_vars
from ansible.vars.plugins import get_vars_from_inventory_sources

from ..module_utils.common.errors import SlipwayError
from ..plugin_utils.core.settings import FILE_VARIABLE, NAMING, PREFIX, VARIABLES, load_settings
from ..plugin_utils.core.spelling import misspellings
from ..plugin_utils.manifest.templates import Renderer
from ..plugin_utils.operations.action import YOUNG_OBJECTS, evaluated
from ..plugin_utils.operations.inventory.listing import InventorySource, Listing
from ..plugin_utils.operations.targets import HOST_VARIABLE


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "slipway.cluster.hosts"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("slipway.yml", "slipway.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        # Each machine adds hundreds of objects that stay, and the collector would scan them again and again.
        gc.set_threshold(YOUNG_OBJECTS)
        config = self._read_config_data(path)
        try:
            source = self._source(inventory, config, Path(path).absolute())
            listing = self._listing(source, may_be_cached=cache)
        except SlipwayError as error:
            raise AnsibleParserError(str(error)) from None
        for warning in listing["warnings"]:
            self.display.warning(warning)
        if aws := source.variables.get(f"{PREFIX}aws"):
            source.folder(listing["cluster"]).lend({f"{PREFIX}aws": aws}, vars(constants)["DEFAULT_LOCAL_TMP"])
        arguments = source.ssh_arguments(listing)
        for name, variables in listing["hosts"].items():
            self._add(inventory, name, variables, arguments.get(name, ""))

    def _source(self, inventory: Any, config: Mapping[str, Any], path: Path) -> InventorySource:
        stated = {name: value for name, value in config.items() if not self.has_option(name)}
        inherited = self._inherited(inventory, path)
        visible = ChainMap(self._vars or {}, stated, inherited)
        templar = self.templar.copy_with_new_env(available_variables=visible)
        names = (*VARIABLES, FILE_VARIABLE) if self.get_option(HOST_VARIABLE) else ()
        overruled = {*stated, *(NAMING if any(name in stated for name in NAMING) else ())}
        taken = (name for name in names if name in inherited and name not in overruled)
        variables = {name: evaluated(templar, name, visible[name]) for name in taken} | stated
        variables = json.loads(json.dumps(variables, default=str))
        settings = load_settings(variables)
        for line in misspellings(settings.given):
            self.display.warning(line)
        # The playbooks read a host's manifest from the current folder.
        folder = Path.cwd() if f"{PREFIX}manifest" in variables.keys() - stated.keys() else path.parent
        manifest = tuple(str(folder / Path(entry).expanduser()) for entry in settings.manifest)
        settings = replace(settings, manifest=manifest, render=Renderer(templar, visible))
        timeout = self.get_option("host_key_timeout")
        return InventorySource(path, variables, settings, self.get_option("self_contained"), timeout)

    def _inherited(self, inventory: Any, path: Path) -> dict[str, Any]:
        """Return the variables of the cluster's host, with its group_vars and host_vars; or else the group all's."""
        name = self.get_option(HOST_VARIABLE)
        if name and name not in inventory.hosts:
            raise SlipwayError(f"{HOST_VARIABLE} is {name}, which no earlier source has. Give that source first.")
        hosts = [inventory.hosts[name]] if name else []
        groups = {inventory.groups["all"], *(group for host in hosts for group in host.get_groups())}
        in_order = sorted(groups, key=lambda group: (group.name != "all", group.depth, group.priority, group.name))
        sources = [*inventory.processed_sources, str(path)]
        variables = combine_vars({"inventory_dir": str(path.parent)}, get_group_vars(in_order))
        variables = combine_vars(variables, get_vars_from_inventory_sources(self.loader, sources, in_order, "all"))
        for host in hosts:
            variables = combine_vars(variables, host.get_vars())
            variables = combine_vars(variables, get_vars_from_inventory_sources(self.loader, sources, [host], "all"))
        return dict(variables)

    def _listing(self, source: InventorySource, *, may_be_cached: bool) -> Listing:
        if not self.get_option("cache"):
            return source.read(self.display.warning)
        key = self.get_cache_key(str(source.path))
        cached: Listing | None = self._cache.get(key) if may_be_cached else None
        if cached and cached.get("is_settled") and source.still_holds(cached):
            return cached
        listing = source.read(self.display.warning)
        self._cache[key] = listing
        return listing

    def _add(self, inventory: Any, name: str, listed: Mapping[str, Any], arguments: str) -> None:
        cluster = listed["slipway_cluster_name"]
        other = inventory.hosts[name].vars.get("slipway_cluster_name") if name in inventory.hosts else None
        if other not in (None, cluster):
            raise AnsibleParserError(f"Both {other} and {cluster} have a machine {name}. Use an inventory for each.")
        for group in (listed["slipway_role"], f"group_{listed['slipway_instance_group']}", f"cluster_{cluster}"):
            inventory.add_host(name, inventory.add_group(PREFIX + re.sub(r"\W", "_", group)))
        more = {HOST_VARIABLE: self.get_option(HOST_VARIABLE), "ansible_ssh_common_args": arguments}
        variables = {**listed, **{key: value for key, value in more.items() if value}}
        for key, value in variables.items():
            inventory.set_variable(name, key, value)
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)
        composed = inventory.hosts[name].vars
        if arguments and composed.get("ansible_host"):
            # The bastion and the key go by the machine's name, so ssh gets that name, and the address beside it.
            address = shlex.quote(f"-oHostName={composed['ansible_host']}")
            inventory.set_variable(name, "ansible_ssh_host", name)
            inventory.set_variable(name, "ansible_ssh_common_args", f"{address} {composed['ansible_ssh_common_args']}")
