"""The names and tags of OpenStack resources. They are kOps' own, and scripts depend on them."""

import re
from base64 import b64decode
from hashlib import md5

from .....module_utils.common import tags
from ....manifest.spec import Cluster, Group, Role
from ....model.names import within

# A server's name is its host name, which has 63 characters.
NAME_SUFFIX = 6
LONGEST_NAME = 63
LONGEST_TAG = 255
CLUSTER_KEY = "k8s"
GROUP_KEY = "KopsInstanceGroup"
ROLE_KEY = "KopsRole"
SLOT_KEY = "KopsName"
NETWORK_KEY = "KopsNetwork"
TERRAFORM_KEY = "slipway-terraform"
ROLE_VALUES = {
    Role.CONTROL_PLANE: "ControlPlane",
    Role.API_SERVER: "APIServer",
    Role.NODE: "Node",
    Role.BASTION: "Bastion",
}


def cluster_tag(cluster: str) -> str:
    return within(f"{tags.CLUSTER}={cluster}", LONGEST_TAG)


def dashed(name: str) -> str:
    return name.replace(".", "-")


def subnet_name(cluster: Cluster, subnet: str) -> str:
    return f"{subnet}.{cluster.name}"


def slot_name(cluster: Cluster, group: Group, number: int) -> str:
    return dashed(f"{group.name}-{number}.{cluster.name}")


def server_prefix(group: Group) -> str:
    return f"{dashed(group.name)[: LONGEST_NAME - NAME_SUFFIX - 1]}-"


def key_pair_prefix(cluster: str) -> str:
    return dashed(f"kubernetes.{cluster}-")


def key_pair_name(cluster: Cluster) -> str:
    """Return kOps' name for the key pair. Before microversion 2.92, Nova takes neither a dot nor a colon."""
    if not cluster.ssh.public_key:
        return cluster.ssh.key_name
    fingerprint = md5(b64decode(cluster.ssh.public_key.split()[1]), usedforsecurity=False).digest().hex("_")
    return within(key_pair_prefix(cluster.name) + fingerprint, LONGEST_TAG)


def metadata_key(label: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_:. -]", "_", label).lower()
