"""Which EncryptionConfiguration the API servers get: the user's own, one of Slipway's keys, or none."""

import json
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...module_utils.common.contract import paths
from ...module_utils.common.contract.node_config import HostConfig, NodeConfig
from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, read_record
from ..core.settings import Settings
from ..manifest.spec import Cluster
from ..model.host_config import host_config
from .encryption_keys import EncryptionKeys, read_encryption_keys
from .stored_configs import stored_configs

FIELD = "spec.encryptionConfig"
FLAG = "encryption-provider-config"
# For spec.encryptionConfig, where kOps puts it.
FILE = f"{paths.API_SERVER}/encryptionconfig.yaml"
MANAGED_FILE = f"{paths.API_SERVER}/slipway-encryption.json"


@dataclass(frozen=True)
class Encryption:
    # Empty if the API servers have no EncryptionConfiguration.
    path: str = ""
    # Empty if the manifest brings the file.
    content: bytes = field(default=b"", repr=False)
    # Keys that the store does not hold yet.
    unsaved: EncryptionKeys | None = None

    def add_to(self, node_config: NodeConfig) -> None:
        if self.content and "KubeAPIServer" in node_config:
            node_config["KubeAPIServer"]["flags"][FLAG] = self.path
            node_config["Files"].append({"path": self.path, "mode": 0o600, "base64": b64encode(self.content).decode()})

    def store_files(self) -> list[tuple[str, str, bytes]]:
        return [("encryption key", layout.ENCRYPTION_KEYS, self.unsaved.text())] if self.unsaved else []


def choose_encryption(store: Store, cluster: Cluster, settings: Settings, *, exists: bool) -> Encryption:
    """Return what the API servers get, and refuse whatever would leave them unable to read their Secrets.

    `exists` says whether the cloud has machines or etcd volumes of the cluster's.
    """
    config = next(stored_configs(store, cluster.control_plane), None)
    running = _encryption_in(config) if config else Encryption()
    if requested := own_encryption(store, cluster, settings):
        if exists and running.path == MANAGED_FILE:
            _require_managed_keys(requested.content or _file_asset(cluster, requested.path), running, store)
        return requested
    keys = read_encryption_keys(store)
    if running.path == MANAGED_FILE:
        _require_stored(keys, running, store)
    elif exists and _writes_with_other_keys(running.content, keys):
        raise SlipwayError(
            "The API servers encrypt with a config of your own, and the manifest no longer names it, so they could not "
            f"read what it has encrypted. Put {FIELD} or the flag {FLAG} back. To do without it, first make identity "
            "its first provider, run site.yml, and rewrite every resource that it covers."
        )
    if not exists and config is None and (keys.stage or not keys.primary):
        # No API server runs yet, so the newest key can write at once.
        keys = keys if keys.keys else keys.with_new_key()
        keys = EncryptionKeys(keys.keys, keys.newest)
        return Encryption(MANAGED_FILE, keys.configuration(), unsaved=keys)
    return Encryption(MANAGED_FILE, keys.configuration()) if keys.keys else Encryption()


def own_encryption(store: Store, cluster: Cluster, settings: Settings) -> Encryption | None:
    """Return what the manifest asks for, if anything."""
    if content := read_encryption_config(store, cluster, settings):
        return Encryption(FILE, content)
    path = cluster.components.api_server.get(FLAG)
    return Encryption(str(path)) if path else None


def read_encryption_config(store: Store, cluster: Cluster, settings: Settings) -> bytes:
    """Read the file of spec.encryptionConfig, as kOps keeps it. Return nothing if a flag names another."""
    if not cluster.components.encrypts or cluster.components.api_server.get(FLAG, FILE) != FILE:
        return b""
    record = read_record(store, layout.ENCRYPTION_CONFIG)
    if record is None and FIELD in settings.ignore_fields:
        return b""
    try:
        if content := b64decode((record or {})["Data"], validate=True):
            return content
    except (KeyError, TypeError, ValueError):
        pass
    raise SlipwayError(
        f"{store.url}/{layout.ENCRYPTION_CONFIG} is {'missing' if record is None else 'damaged'}. It must hold "
        '{"Data": "..."}, with the EncryptionConfiguration in base64, as `kops create secret encryptionconfig` writes.'
    )


def _encryption_in(node_config: NodeConfig) -> Encryption:
    path = node_config["KubeAPIServer"]["flags"].get(FLAG, "")
    return Encryption(path, _content_of(node_config, path))


def _file_asset(cluster: Cluster, path: str) -> bytes:
    return _content_of(host_config(cluster, cluster.control_plane[0]), path)


def _content_of(node_config: HostConfig, path: str) -> bytes:
    files = {file["path"]: file["base64"] for file in node_config["Files"]}
    return b64decode(files.get(path, ""))


def _managed_keys(running: Encryption) -> dict[str, str]:
    providers = json.loads(running.content)["resources"][0]["providers"]
    entries = [entry for provider in providers for entry in provider.get("secretbox", {}).get("keys", [])]
    return {entry["name"]: entry["secret"] for entry in entries}


def _require_stored(keys: EncryptionKeys, running: Encryption, store: Store) -> None:
    if lost := [name for name, secret in _managed_keys(running).items() if keys.keys.get(name) != secret]:
        raise SlipwayError(
            f"The cluster encrypts its Secrets, and {store.url}/{layout.ENCRYPTION_KEYS} is missing or lacks the key "
            f"{', '.join(lost)}; the API servers could not read them. Restore that file. The control-plane nodes have "
            f"the keys in {MANAGED_FILE}."
        )


def _require_managed_keys(content: bytes, running: Encryption, store: Store) -> None:
    entries = _managed_keys(running).items()
    if lacking := [name for name, secret in entries if name.encode() not in content or secret.encode() not in content]:
        raise SlipwayError(
            f"The cluster's Secrets are encrypted with Slipway's keys, and your own config lacks {', '.join(lacking)}. "
            f"Give it a secretbox provider with the keys of {store.url}/{layout.ENCRYPTION_KEYS}. A file that the flag "
            f"{FLAG} names must be in fileAssets, so that this can be checked."
        )


def _writes_with_other_keys(content: bytes, keys: EncryptionKeys) -> bool:
    """Tell whether an EncryptionConfiguration is known to write what `keys` alone would not read."""

    def is_readable(entry: dict[str, Any]) -> bool:
        provider = entry["providers"][0]
        if "secretbox" in provider and entry["resources"] == ["secrets"]:
            key = provider["secretbox"]["keys"][0]
            return bool(keys.keys.get(key["name"]) == key["secret"])
        return "identity" in provider

    try:
        return not all(map(is_readable, yaml.safe_load(content)["resources"]))
    except (yaml.YAMLError, LookupError, TypeError):
        # No API server has run with one that is broken.
        return False
