"""What each group's machines boot from: their config in the store, their user-data, and what the roles push."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

import yaml

from ...module_utils.common.contract.node_config import NodeConfig
from ...module_utils.common.contract.protocol import config_hash
from ...module_utils.common.contract.records import GroupRecord
from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.pki.keyset import KUBERNETES_CA, Keyset
from ...module_utils.common.store import layout
from ...module_utils.common.store.base import record_text
from ..core import references
from ..core.references import CREDENTIAL, Pending, Values, references_in
from ..core.settings import Settings
from ..manifest.spec import Group, Role
from ..model.addons.config import with_user_data
from ..model.boot.program import nodeup_program, nodeup_sha256
from ..model.boot.start_scripts import FETCH, fetch_script
from ..model.boot.user_data import boot_files, boot_script, user_data
from ..model.checks import must_be_pushed
from ..model.components import node_labels
from ..model.interpreter import lacks_python
from ..model.kube_env import kube_env
from ..model.node_config import node_config
from ..model.plan import Plan
from .encryption import Encryption
from .kops_secrets import KopsSecrets
from .role_node import RoleNode

# A title, a path in the store, and the content.
StoreFile = tuple[str, str, bytes]
# Adds to each group's record, by name, what the controller knows its machines by.
Identify = Callable[[dict[str, GroupRecord]], dict[str, GroupRecord]]
# How much longer than their references the addresses in a worker's user-data can be.
ROOM_FOR_ADDRESSES = 200


class _Dumper(yaml.SafeDumper):
    """The pure-Python dumper, since the text is hashed and libyaml folds lines another way."""


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", "".join(text), style="|" if "\n" in text else None)


_Dumper.add_multi_representer(str, _represent_text)
_Dumper.add_representer(str, _represent_text)


def as_yaml(value: Any, values: Values) -> str:
    return yaml.dump(values.resolve(value), Dumper=_Dumper, sort_keys=True, width=4096)


def group_record(group: Group, config_sha256: str) -> GroupRecord:
    """Return the part that is the same on every cloud."""
    return {"name": group.name, "role": group.role, "labels": node_labels(group), "config_sha256": config_sha256}


@dataclass(repr=False)
class Nodes:
    _plan: Plan
    _keysets: Mapping[str, Keyset]
    checksums: Mapping[str, str]
    _store: dict[str, str]
    _identify: Identify
    _settings: Settings
    _encryption: Encryption = field(default_factory=Encryption)
    # Files that the configs were made from, and that the store must hold before they are used.
    _inputs: Sequence[StoreFile] = ()
    _secrets: KopsSecrets = field(default_factory=KopsSecrets)

    def __post_init__(self) -> None:
        self._groups = [group for group in self._plan.cluster.groups if group.role != Role.BASTION]
        configs = {group.name: node_config(self._plan, group, self._keysets, self.checksums) for group in self._groups}
        for config in configs.values():
            self._encryption.add_to(config)
            self._secrets.add_to(config)
        self._references: dict[str, set[Pending]] = {}
        self._texts: dict[str, str] = {}
        self._dumped: dict[str, str] = {}
        # A control-plane node's config holds the user-data of the workers that Karpenter launches, so it comes last.
        self._take({name: config for name, config in configs.items() if "ControlPlane" not in config})
        parts = {references.user_data(g.name): self._user_data_parts(g) for g in self._groups if g.node_pool}
        members = {name: config for name, config in configs.items() if "ControlPlane" in config}
        for config in members.values():
            config["ControlPlane"]["addons"] = with_user_data(config["ControlPlane"]["addons"], parts)
        self._take(members)

    def _take(self, configs: Mapping[str, NodeConfig]) -> None:
        self._references |= {name: references_in(config) for name, config in configs.items()}
        self._texts |= {name: self._yaml(config, Values()) for name, config in configs.items()}

    def _yaml(self, value: Any, values: Values) -> str:
        """The dumper is slow. Like groups have the same config, and each kube_env.yaml is asked for several times."""
        key = repr(values.resolve(value))
        if key not in self._dumped:
            self._dumped[key] = as_yaml(value, values)
        return self._dumped[key]

    def _user_data_parts(self, group: Group) -> list[str]:
        """Return a worker's user-data in pieces, of which only the references in its kube_env.yaml are filled in."""
        whole = self.user_data(Values(), group)
        if len(whole) + ROOM_FOR_ADDRESSES > (limit := self._plan.cloud.user_data_bytes):
            raise SlipwayError(
                f"The user-data of {group.name} has {len(whole)} bytes, which Karpenter does not compress, and the "
                f"cloud takes {limit} with the cluster's addresses. Shorten its additionalUserData."
            )
        before, boot, after = whole.decode().partition(self._yaml(self.boot(group), Values()))
        return [before, *references.pieces(Pending(boot)), after]

    def store_files(self) -> tuple[list[StoreFile], list[StoreFile]]:
        """Return two batches to write in turn. The second has the groups' records, which put the rest into use."""
        hashed, records = self._files_for_machines
        return [*self._inputs, *hashed], records

    @cached_property
    def _files_for_machines(self) -> tuple[list[StoreFile], list[StoreFile]]:
        """Return the files that are named by their hash, and then the records that point at them."""
        hashed = [("nodeup", layout.nodeup(nodeup_sha256()), nodeup_program())]
        records: dict[str, GroupRecord] = {}
        for group in self._groups:
            text = self._texts[group.name].encode()
            digest = sha256(text).hexdigest()
            hashed.append((f"node config of {group.name}", layout.node_config(group.role, group.name, digest), text))
            records[group.name] = group_record(group, digest)
        records = self._identify(records)
        return hashed, [(f"group {name}", layout.group(name), record_text(record)) for name, record in records.items()]

    def user_data(self, values: Values, group: Group, more_files: Mapping[str, str] | None = None) -> bytes:
        fetch = fetch_script(self._plan.cluster, group, self.checksums)
        kube_env = self._yaml(self.boot(group), values) if self.boots_alone(group) else ""
        return self.user_data_from(group, fetch, kube_env, more_files or {})

    def boots_alone(self, group: Group) -> bool:
        return group.role != Role.BASTION and not must_be_pushed(self._plan.cluster, group, self._settings)

    def user_data_from(self, group: Group, fetch: str, kube_env: str, more_files: Mapping[str, str]) -> bytes:
        files = {FETCH: fetch} if fetch else {}
        if self.boots_alone(group):
            files.update({**more_files, **boot_files(kube_env, reads_store=group.reads_store)})
        elif not lacks_python(group):
            return user_data("", group.user_data)
        return user_data(boot_script(files), group.user_data)

    def for_roles(self, values: Values) -> dict[str, RoleNode]:
        """Return each group's RoleNode."""
        return {group.name: self._for_role(values, group) for group in self._groups}

    def _for_role(self, values: Values, group: Group) -> RoleNode:
        node: RoleNode = {
            "kube_env": self._yaml(self.boot(group), values),
            "config": self._texts[group.name],
            "ca_bundle": self._keysets[KUBERNETES_CA].bundle,
        }
        if group.reads_store and "folder" in self._store:
            listed = [path for files in self._files_for_machines for __, path, _content in files]
            listed += map(layout.keyset, self._keysets)
            listed += (layout.etcd_cluster(etcd.name) for etcd in self._plan.cluster.etcd)
            store = self._plan.cluster.store
            node["store"] = {"files": listed} if store.bucket else {"folder": store.path, "files": listed}
        if group.reads_store and CREDENTIAL in values:
            node["credential"] = values[CREDENTIAL]
        return node

    def boot(self, group: Group) -> dict[str, Any]:
        """Return the group's kube_env.yaml as a plain mapping, in which Terraform's variables can be put."""
        boot = kube_env(
            self._plan,
            group,
            config_hash=config_hash(self._texts[group.name].encode()),
            config_values={"".join(reference): reference for reference in self._references[group.name]},
            ca_bundle=self._keysets[KUBERNETES_CA].bundle,
            nodeup_sha256=nodeup_sha256(),
            store=self._store,
        )
        return dict(boot)
