"""The names and tags of OpenStack resources. They are kOps' own, and scripts depend on them."""

import re

from .....module_utils.common import tags
from ....manifest.spec import Cluster, Group, Role
from ....model import names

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
    return names.within(f"{tags.CLUSTER}={cluster}", LONGEST_TAG)


def dashed(name: str) -> str:
    return name.replace(".", "-")


def subnet_name(cluster: Cluster, subnet: str) -> str:
    return f"{subnet}.{cluster.name}"


def slot_name(cluster: Cluster, group: Group, number: int) -> str:
    return dashed(f"{group.name}-{number}.{cluster.name}")


def server_prefix(group: Group) -> str:
    return f"{dashed(group.name)[: LONGEST_NAME - NAME_SUFFIX - 1]}-"


def key_pair_prefix(cluster: Cluster) -> str:
    return dashed(names.key_pair_prefix(cluster))


def key_pair_name(cluster: Cluster) -> str:
    """Return kOps' name for the key pair. Before microversion 2.92, Nova takes neither a dot nor a colon."""
    name = names.key_pair_name(cluster)
    return names.within(dashed(name).replace(":", "_"), LONGEST_TAG) if cluster.ssh.public_key else name


def metadata_key(label: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_:. -]", "_", label).lower()
