"""How a role's result says which config it has put in place."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from typing import Any


def fingerprint(node: Mapping[str, Any]) -> str:
    """kube_env.yaml names all the rest by its hash, but for the cloud's credential."""
    return sha256(f"{node['kube_env']}{node.get('credential', '')}".encode()).hexdigest()
