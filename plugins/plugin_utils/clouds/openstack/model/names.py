"""The names and tags of OpenStack resources. They are kOps' own, and scripts depend on them."""

from __future__ import annotations

import re

from .....module_utils.common import tags
from ....manifest.spec import Cluster, Group, Role, Subnet
from ....model.names import within
from ...aws.model.machines import key_pair_name as ec2_key_pair_name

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


def subnet_name(cluster: Cluster, subnet: Subnet) -> str:
    return f"{subnet.name}.{cluster.name}"


def slot_name(cluster: Cluster, group: Group, number: int) -> str:
    return dashed(f"{group.name}-{number}.{cluster.name}")


def server_prefix(group: Group) -> str:
    return f"{dashed(group.name)[: LONGEST_NAME - NAME_SUFFIX - 1]}-"


def key_pair_name(cluster: Cluster) -> str:
    """Before microversion 2.92, Nova takes neither a dot nor a colon."""
    name = ec2_key_pair_name(cluster)
    return within(dashed(name).replace(":", "_"), LONGEST_TAG) if cluster.ssh.public_key else name


def metadata_key(label: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_:. -]", "_", label).lower()
