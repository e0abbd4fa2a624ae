"""With the VPC CNI, a node can run only as many pods as its instance type has addresses for."""

from __future__ import annotations

from functools import partial

from ....common.contract import paths
from ....common.errors import SlipwayError
from ...nodeup.boot import Node
from .ec2 import Ec2
from .metadata import Metadata

KUBELETS_OWN_LIMIT = 110
# The plugin's own pod and one more daemon are on the host's network, and need no address.
WITHOUT_ADDRESS = 2


def pod_capacity(node: Node) -> dict[str, int]:
    """Return the kubelet's setting, if it needs one. The answer is kept, so that a reboot does not wait for EC2."""
    if not node.config["Kubelet"].get("pods_by_addresses") or not node.machine.provider_id:
        return {}
    host = node.host
    own = node.boot["Slipway"]
    kind = host.status.keep_trying("the instance's type", partial(Metadata().get, "instance-type"))
    kept = f"{paths.STATE}/pod-capacity/{kind}"
    if host.read(kept) is None:
        url = own["endpoints"]["ec2"]
        ec2 = Ec2(Metadata(), own["region"], url, node.egress.proxy_for(url))
        host.write(kept, str(host.status.keep_trying(f"the limits of {kind}", partial(most_pods, ec2, kind))))
    return {"maxPods": int(host.read(kept) or 0)}


def most_pods(ec2: Ec2, kind: str) -> int:
    network = ec2.call("DescribeInstanceTypes", {"InstanceType.1": kind}).find("instanceTypeSet/item/networkInfo")
    if network is None:
        raise SlipwayError(f"EC2 does not describe {kind}")
    # The plugin uses the first network card only, and gives no pod an interface's first address.
    interfaces = network.findtext("networkCards/item/maximumNetworkInterfaces") or network.findtext(
        "maximumNetworkInterfaces", "1"
    )
    addresses = int(interfaces) * (int(network.findtext("ipv4AddressesPerInterface", "1")) - 1)
    return min(addresses + WITHOUT_ADDRESS, KUBELETS_OWN_LIMIT)
