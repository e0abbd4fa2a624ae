"""The keys with which the API servers encrypt Secrets in etcd, as the state store holds them."""

from __future__ import annotations

import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.common.store import layout
from ...module_utils.common.store.base import Store, damaged, read_record, record_text

KEY_BYTES = 32


@dataclass(frozen=True)
class EncryptionKeys:
    # In base64, by name, oldest first. None is ever dropped: a backup, or a copy of one, may need any of them.
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    # The key that writes. Empty while encryption is being turned on.
    primary: str = ""
    # The stage of a rotation that is due or under way.
    stage: str = ""

    @property
    def newest(self) -> str:
        return list(self.keys)[-1]

    def with_new_key(self) -> EncryptionKeys:
        """Add a key that only reads."""
        name, secret = new_key(len(self.keys) + 1)
        return replace(self, keys={**self.keys, name: secret})

    def text(self) -> bytes:
        return record_text({"keys": self._entries(list(self.keys)), "primary": self.primary, "stage": self.stage})

    def configuration(self) -> bytes:
        """Return the EncryptionConfiguration. Its first provider writes, with its first key."""
        names = sorted(self.keys, key=lambda name: name != self.primary)
        secretbox = {"secretbox": {"keys": self._entries(names)}}
        # This reads what was written before encryption was on, and the backups of that time.
        identity: dict[str, Any] = {"identity": {}}
        providers = [secretbox, identity] if self.primary else [identity, secretbox]
        return record_text(
            {
                "apiVersion": "apiserver.config.k8s.io/v1",
                "kind": "EncryptionConfiguration",
                "resources": [{"resources": ["secrets"], "providers": providers}],
            }
        )

    def _entries(self, names: list[str]) -> list[dict[str, str]]:
        return [{"name": name, "secret": self.keys[name]} for name in names]


def new_key(number: int) -> tuple[str, str]:
    """Return a name and a secret. etcd's values name their key, so no two keys may share a name, even across stores."""
    return f"key-{number}-{secrets.token_hex(4)}", b64encode(secrets.token_bytes(KEY_BYTES)).decode()


def read_encryption_keys(store: Store) -> EncryptionKeys:
    """Return what the store holds, which is no key for a cluster that has never had one."""
    record = read_record(store, layout.ENCRYPTION_KEYS)
    if record is None:
        return EncryptionKeys()
    try:
        keys = {entry["name"]: entry["secret"] for entry in record["keys"]}
        sizes = {len(b64decode(secret, validate=True)) for secret in keys.values()}
        if sizes == {KEY_BYTES} and record["primary"] in ("", *keys):
            return EncryptionKeys(keys, record["primary"], record["stage"])
    except (KeyError, TypeError, ValueError):
        pass
    raise damaged(store, layout.ENCRYPTION_KEYS)
