"""spec.encryptionConfig: the API servers' EncryptionConfiguration, kept where and as kOps keeps it."""

from __future__ import annotations

from base64 import b64decode, b64encode
from typing import Any

from ...module_utils.errors import SlipwayError
from ...module_utils.nodeup import paths
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record
from ..manifest.spec import Cluster
from ..settings import Settings

FIELD, FLAG = "spec.encryptionConfig", "encryption-provider-config"
FILE = f"{paths.API_SERVER}/encryptionconfig.yaml"


def read_encryption_config(store: Store, cluster: Cluster, settings: Settings) -> bytes:
    """Return nothing if the cluster has none, or brings its own file."""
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


def add_encryption_config(node_config: dict[str, Any], content: bytes) -> None:
    if content and "KubeAPIServer" in node_config:
        node_config["KubeAPIServer"]["flags"][FLAG] = FILE
        node_config["Files"].append({"path": FILE, "mode": 0o600, "base64": b64encode(content).decode()})
