"""A machine with no cloud identity joins with a certificate that is good for its one name, for half an hour."""

import ipaddress
import re
from typing import Any

from ....module_utils.common.contract.kube_env import MachineIdentity
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.pki.keyset import KUBERNETES_CA
from ....module_utils.common.pki.node_profiles import join_profile
from ....module_utils.common.store.base import read_keyset
from ...clouds.registry import open_cloud
from ...core.settings import Settings
from ...manifest.network import DNS_NAME
from ...model.plan import Plan

# A certificate's common name has 64 characters, and the node's name follows a prefix in it.
LONGEST_NAME = 48


def read_machine(given: dict[str, Any]) -> MachineIdentity:
    name = str(given.get("name", ""))
    address = str(given.get("address", ""))
    if not re.fullmatch(DNS_NAME, name) or len(name) > LONGEST_NAME or re.fullmatch(r"i-[0-9a-f]+|[0-9.]+", name):
        raise SlipwayError(
            f"{name!r} cannot be a node's name. Give the host a DNS name of up to {LONGEST_NAME} lower-case "
            "characters that is neither an address nor an instance id."
        )
    try:
        return MachineIdentity(name=name, address=str(ipaddress.IPv4Address(address)))
    except ValueError:
        advice = "Set the host's slipway_address to the one at which the control plane reaches it."
        raise SlipwayError(f"{address!r} is not an IPv4 address of {name}. {advice}") from None


def join_credentials(plan: Plan, settings: Settings, machine: MachineIdentity, group: str) -> tuple[bytes, bytes]:
    """Return a certificate and its key."""
    cloud = open_cloud(plan.cluster, settings)
    taken = {*plan.api_certificate_names, *plan.controller_certificate_names, *cloud.control_plane_addresses().values()}
    for name in {machine["name"], machine["address"]} & taken:
        raise SlipwayError(f"{name} is the control plane's, and a worker must not be able to pose as it. Use another.")
    authority = read_keyset(cloud.store, KUBERNETES_CA).authority()
    return authority.issue_pair(join_profile(machine["name"], machine["address"], group))
