"""The machines of one inventory source, as plain values with no secret, which a cache can keep."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, TypedDict

from ...access.hosts import CONSOLES_AT_ONCE, HostFinder, jump_alias, ssh_options
from ...access.ssh import HELPER_SECONDS, SshHost, ssh_arguments
from ...clouds.registry import open_cloud
from ...core.findings import Findings
from ...core.masking import masked, without_vaulted
from ...core.settings import PREFIX, VARIABLES, Settings
from ...core.waiting import Say, TimedOutError, wait_for
from ...manifest.documents import read_manifest
from ...manifest.spec import Cluster, Role
from ...provider.machine import Machine
from ..planning import require_plan
from ..variables.memory import describe_kept, recall
from .ssh_folder import SshFolder

# What ssh's helper needs of the source, beside the cloud's connection. The state store has the rest.
_FOR_HELPER = (
    *("name", "state_store", "store_owner", "work_dir", "settings_file", "ignore_fields"),
    *("use_ssh", "ssh_user", "ssh_public_key", "ssh_proxy_command"),
)
_CONNECTION = {"aws": ("endpoint_url", "profile"), "openstack": ("cloud",)}
# The environment's variables that choose an account, a cloud or a store.
_CHOOSING = re.compile(r"(AWS|OS|S3|KOPS)_(?!.*(SECRET|PASS|TOKEN))")


class Listing(TypedDict):
    # Each host's variables but for SSH's arguments, and the SshHost of each alias.
    hosts: dict[str, dict[str, Any]]
    ssh: dict[str, dict[str, Any]]
    warnings: list[str]
    cluster: str
    # Whether no machine is out of reach just because it, or the bastion, is new.
    is_settled: bool
    # Digests of what it was read with, and of the SSH files as they were then.
    fingerprint: str
    stamp: str


@dataclass
class InventorySource:
    path: Path
    # The slipway_* variables as the source gives them, and the settings that they make.
    variables: Mapping[str, Any]
    settings: Settings
    self_contained: bool
    key_seconds: int

    def read(self, warn: Say) -> Listing:
        """Ask the cloud, in a number of calls that does not grow with the cluster unless every key is needed now."""
        settings = recall(self.settings)
        if settings.memory.kept:
            warn(describe_kept(settings))
        findings = Findings()
        plan = require_plan(settings, findings)
        cluster = plan.cluster
        folder = self.folder(cluster.name)
        seen = {} if self.self_contained else folder.host_keys()
        finder = HostFinder(plan, settings, open_cloud(cluster, settings), seen)
        is_lazy = folder.can_call_back and not self.self_contained
        booting = finder.look(CONSOLES_AT_ONCE) if is_lazy else self._await_keys(finder, warn)
        ssh = finder.ssh_hosts(with_keyless=is_lazy)
        if ssh and not self.self_contained:
            self._write(folder, ssh, cluster)
        inventory = finder.described(ssh)
        for machine in finder.machines:
            if machine.id in inventory.hosts:
                inventory.hosts[machine.id] |= without_vaulted(_to_key_on(machine, cluster), findings.vaulted)
            if is_lazy and machine.id in ssh:
                inventory.hosts[machine.id] |= self._patience(ssh[machine.id], booting)
        has_bastion = any(host["slipway_role"] == Role.BASTION for host in inventory.hosts.values())
        awaits_bastion = not has_bastion and any(group.min_size for group in cluster.groups_of(Role.BASTION))
        return {
            "hosts": inventory.hosts,
            "ssh": {alias: asdict(host) for alias, host in ssh.items()},
            "warnings": [*inventory.warnings, *dict.fromkeys(inventory.stranded.values())],
            "cluster": cluster.name,
            "is_settled": not awaits_bastion and (is_lazy or not booting),
            "fingerprint": self.fingerprint,
            "stamp": self._stamp(cluster.name),
        }

    def still_holds(self, listing: Listing) -> bool:
        """Whether a cached listing is of the same source, and no run on this machine has seen other machines since."""
        return listing.get("fingerprint") == self.fingerprint and listing["stamp"] == self._stamp(listing["cluster"])

    def ssh_arguments(self, listing: Listing) -> dict[str, str]:
        """Return ssh's arguments for each host. A proxy command may hold a login, so they are not in the listing."""
        hosts = {alias: SshHost(**host) for alias, host in listing["ssh"].items()}
        if self.self_contained:
            return {alias: ssh_arguments(host, hosts, ssh_options(self.settings)) for alias, host in hosts.items()}
        config = shlex.quote(str(self.folder(listing["cluster"]).config))
        # These hold even if the file has lost the host by then.
        return {alias: f"-F {config} -oHostKeyAlias={alias} -oStrictHostKeyChecking=yes" for alias in hosts}

    def folder(self, cluster: str) -> SshFolder:
        """Each source has its own, since a playbook or another source may have other machines or another login."""
        return SshFolder(self.settings.work_folder(cluster) / f"inventory-{_digest([self.path, cluster])[:12]}")

    def _await_keys(self, finder: HostFinder, say: Say) -> list[Machine]:
        booting: list[Machine] = []

        def outstanding() -> list[str]:
            booting[:] = finder.look(len(booting) + CONSOLES_AT_ONCE if booting else None)
            return [machine.id for machine in booting]

        with suppress(TimedOutError):
            wait_for("SSH host keys", outstanding, self.key_seconds, say)
        return booting

    def _patience(self, host: SshHost, booting: list[Machine]) -> dict[str, int]:
        """Ansible's wait for a connection, and for sudo, must outlast the helper's work."""
        if any(m.id == host.alias or (host.via and m.group.role == Role.BASTION) for m in booting):
            return {"ansible_ssh_timeout": HELPER_SECONDS + self.key_seconds}
        return {"ansible_ssh_timeout": HELPER_SECONDS} if host.via or not host.keys else {}

    def _write(self, folder: SshFolder, ssh: Mapping[str, SshHost], cluster: Cluster) -> None:
        variables = {PREFIX + name: self.variables.get(PREFIX + name) for name in _FOR_HELPER}
        for name, keys in _CONNECTION.items():
            given = self.variables.get(PREFIX + name) or {}
            variables[PREFIX + name] = {key: given[key] for key in keys if key in given} or None
        key_file = self.settings.ssh_private_key_file
        variables[f"{PREFIX}ssh_private_key_file"] = key_file and str(Path(key_file).expanduser().absolute())
        variables[f"{PREFIX}manifest"] = list(self.settings.manifest) or None
        place = {"cluster": cluster.name, "store": asdict(cluster.store), "kops_store": self.settings.kops_state_store}
        with folder.locked():
            # Another run's ssh may have fetched a key meanwhile, and be about to use it.
            seen = folder.host_keys()
            seen.pop(jump_alias(cluster.name), None)
            hosts = {alias: replace(host, keys=host.keys or seen.get(alias, [])) for alias, host in ssh.items()}
            folder.write_request({"variables": variables, "seconds": self.key_seconds, **place})
            folder.write(hosts, ssh_options(self.settings))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that decides which cluster is meant and how it is reached. No secret goes into it."""
        settings = self.settings
        manifest = read_manifest(settings, Findings()) if settings.has_manifest else None
        identity = manifest and [manifest.cluster.name, manifest.cluster.spec.text("configBase")]
        names = (name for name in VARIABLES if name != f"{PREFIX}manifest_text")
        variables = masked({name: getattr(settings, name.removeprefix(PREFIX)) for name in names})
        account = [settings.aws.get(key) for key in (*_CONNECTION["aws"], "access_key")]
        environment = {name: value for name, value in os.environ.items() if _CHOOSING.match(name)}
        parts = [self.path, self.self_contained, self.key_seconds, identity, variables, environment]
        return _digest([*parts, account, settings.openstack.get("cloud")])

    def _stamp(self, cluster: str) -> str:
        """The playbooks and ssh's helper rewrite these files when they find other machines."""
        files = (self.folder(cluster).config, self.settings.work_folder(cluster) / "ssh_config")
        return _digest([file.read_text() if file.exists() else "" for file in files])


def _to_key_on(machine: Machine, cluster: Cluster) -> dict[str, Any]:
    return {
        "slipway_region": cluster.region,
        "slipway_instance_type": machine.machine_type or machine.group.machine_type,
        "slipway_image_id": machine.image_id,
        "slipway_node_labels": machine.group.node_labels,
        "slipway_tags": _masked_tags(tuple(machine.tags.items())),
    }


@cache
def _masked_tags(tags: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """A group's machines have the same tags."""
    return dict(masked(dict(tags)))


def _digest(value: object) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
