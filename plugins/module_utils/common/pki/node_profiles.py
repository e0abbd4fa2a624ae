"""The certificates that every node has, under their names in the bootstrap protocol."""

import zlib
from datetime import timedelta

from .certificates import LEAF_LIFETIME, Profile

KUBELET = "kubelet"
KUBELET_SERVER = "kubelet-server"
KUBE_PROXY = "kube-proxy"
# Only for a machine with no cloud identity: what it proves itself with when it renews.
MACHINE = "slipway-machine"

NODE_PREFIX = "system:node:"
NODES_GROUP = "system:nodes"
JOIN_PREFIX = "slipway:join:"
MACHINE_PREFIX = "slipway:machine:"
GROUP_PREFIX = "slipway:group:"
JOIN_LIFETIME = timedelta(minutes=30)

EXPIRY_SPREAD_HOURS = 720


def node_profiles(node: str, names: tuple[str, ...]) -> dict[str, Profile]:
    # Nodes that start together must not expire together.
    lifetime = LEAF_LIFETIME + timedelta(hours=zlib.crc32(node.encode()) % EXPIRY_SPREAD_HOURS)
    return {
        KUBELET: Profile(NODE_PREFIX + node, NODES_GROUP, lifetime=lifetime),
        KUBELET_SERVER: Profile(node, client=False, names=names, lifetime=lifetime),
        KUBE_PROXY: Profile("system:kube-proxy", lifetime=lifetime),
    }


def join_profile(node: str, address: str, group: str) -> Profile:
    return Profile(JOIN_PREFIX + node, GROUP_PREFIX + group, names=(node, address), lifetime=JOIN_LIFETIME)


def machine_profile(node: str, names: tuple[str, ...], group: str) -> Profile:
    return Profile(MACHINE_PREFIX + node, GROUP_PREFIX + group, names=names)
