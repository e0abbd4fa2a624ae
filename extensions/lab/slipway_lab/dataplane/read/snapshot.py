"""The latest reading of the cloud, refreshed service by service."""

from collections.abc import Mapping
from typing import Any

from slipway_lab.dataplane.model import Balancer, Network, Zone
from slipway_lab.dataplane.read.aws import Aws
from slipway_lab.dataplane.read.balancers import read_classic_balancers, read_network_balancers
from slipway_lab.dataplane.read.network import read_network
from slipway_lab.dataplane.read.zones import read_zones

SERVICES = ("elb", "elbv2", "ec2", "route53")


class Snapshot:
    def __init__(self, aws: Aws) -> None:
        self.aws = aws
        self.network = Network()
        self.zones: list[Zone] = []
        # How often each instance has been told to reboot.
        self.reboots: Mapping[str, int] = {}
        self._classic: list[Balancer] = []
        self._modern: list[Balancer] = []
        self._versions: dict[str, int] = {}

    @property
    def balancers(self) -> list[Balancer]:
        return [*self._classic, *self._modern]

    def refresh(self, changes: Mapping[str, Any]) -> None:
        """Read again each service whose count of changes has moved."""
        versions, self.reboots = changes["services"], changes["reboots"]
        stale = [service for service in SERVICES if versions.get(service, 0) != self._versions.get(service)]
        if "elb" in stale:
            self._classic = read_classic_balancers(self.aws)
        if "elbv2" in stale:
            self._modern = read_network_balancers(self.aws)
        if "ec2" in stale:
            self.network = read_network(self.aws)
        if "route53" in stale:
            self.zones = read_zones(self.aws)
        self._versions = {service: versions.get(service, 0) for service in SERVICES}
