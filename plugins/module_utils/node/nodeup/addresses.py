"""The address that Kubernetes knows a machine by."""

from __future__ import annotations

from ...common.errors import SlipwayError
from ..clouds.aws.metadata import Metadata
from .boot import Node


def cluster_address(node: Node) -> str:
    """It must be of the same family as the addresses of pods and Services."""
    if not node.config["Network"]["ipv6_only"] or not node.machine.provider_id:
        return node.machine.address

    def attempt() -> str:
        if address := Metadata().get("ipv6"):
            return address
        raise SlipwayError("the instance has none; give its subnet an ipv6CIDR")

    return node.host.status.keep_trying("an IPv6 address", attempt)
