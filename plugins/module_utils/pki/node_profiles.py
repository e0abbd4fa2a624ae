"""The certificates that every node has, under their names in the bootstrap protocol."""

from __future__ import annotations

import zlib
from datetime import timedelta

from .certificates import LEAF_LIFETIME, Profile

KUBELET = "kubelet"
KUBELET_SERVER = "kubelet-server"
KUBE_PROXY = "kube-proxy"

EXPIRY_SPREAD_HOURS = 720


def node_profiles(node: str, names: tuple[str, ...]) -> dict[str, Profile]:
    # Nodes that start together must not expire together.
    lifetime = LEAF_LIFETIME + timedelta(hours=zlib.crc32(node.encode()) % EXPIRY_SPREAD_HOURS)
    return {
        KUBELET: Profile(f"system:node:{node}", "system:nodes", lifetime=lifetime),
        KUBELET_SERVER: Profile(node, client=False, names=names, lifetime=lifetime),
        KUBE_PROXY: Profile("system:kube-proxy", lifetime=lifetime),
    }
