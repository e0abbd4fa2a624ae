"""With the VPC CNI, a node can run only as many pods as its instance type has addresses for."""

from ....common.errors import SlipwayError
from .ec2 import Ec2

KUBELET_DEFAULT_LIMIT = 110
# The plugin's own pod and one more daemon are on the host's network, and need no address.
WITHOUT_ADDRESS = 2


def most_pods(ec2: Ec2, kind: str) -> int:
    network = ec2.call("DescribeInstanceTypes", {"InstanceType.1": kind}).find("instanceTypeSet/item/networkInfo")
    if network is None:
        raise SlipwayError(f"EC2 does not describe {kind}")
    # The plugin uses the first network card only, and gives no pod an interface's first address.
    on_first_card = network.findtext("networkCards/item/maximumNetworkInterfaces")
    interfaces = on_first_card or network.findtext("maximumNetworkInterfaces", "1")
    addresses = int(interfaces) * (int(network.findtext("ipv4AddressesPerInterface", "1")) - 1)
    return min(addresses + WITHOUT_ADDRESS, KUBELET_DEFAULT_LIMIT)
