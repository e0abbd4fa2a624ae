"""Changes to a keyset's text. Each leaves every key in it, and whatever else kOps has written."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import yaml

from ....module_utils.common.pki.keyset import LEAF_GENERATION, new_keyset_text, parse_keyset


def _changed(name: str, text: bytes, **spec: Any) -> bytes:
    document = yaml.safe_load(text)
    # Where none is named, the newest is the primary; so a new key would be in use before anything trusts it.
    document["spec"].update({"primaryId": parse_keyset(name, text).primary_id, **spec})
    return yaml.safe_dump(document).encode()


def _items(text: bytes) -> list[dict[str, Any]]:
    return list(yaml.safe_load(text)["spec"]["keys"])


def with_new_keypair(name: str, text: bytes) -> bytes:
    return _changed(name, text, keys=[*_items(text), *_items(new_keyset_text(name))])


def with_primary(name: str, text: bytes, keypair_id: str) -> bytes:
    return _changed(name, text, primaryId=keypair_id)


def with_distrust(name: str, text: bytes, keypair_ids: Collection[str]) -> bytes:
    now = {"distrustTimestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}
    return _changed(name, text, keys=[item | now if str(item["id"]) in keypair_ids else item for item in _items(text)])


def with_next_leaves(name: str, text: bytes) -> bytes:
    document = yaml.safe_load(text)
    metadata = document.get("metadata") or {}
    document["metadata"] = metadata
    following = {LEAF_GENERATION: str(parse_keyset(name, text).leaf_generation + 1)}
    metadata["annotations"] = (metadata.get("annotations") or {}) | following
    return yaml.safe_dump(document).encode()
