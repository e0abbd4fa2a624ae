"""The controller's parts on AWS."""

from __future__ import annotations

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ....common.egress import Egress
from ....common.pool import PooledServer
from ...controller.cloud import ControllerCloud
from ...controller.groups import Groups
from ...controller.metrics import Metrics
from ...controller.node_cache import NodeOutline
from . import targets
from .ec2 import Ec2, Instance
from .identity import AwsVerifier
from .instances import Instances
from .metadata import Metadata
from .query import QueryClient
from .routes import PodRoutes


@dataclass(frozen=True)
class _Machines:
    instances: Instances

    def could_be(self, name: str, node: NodeOutline) -> bool:
        return re.fullmatch(r"i-[0-9a-f]+", name) is not None

    def of_nodes(self, nodes: Mapping[str, NodeOutline]) -> Mapping[str, Instance]:
        return self.instances.look_up(list(nodes))

    def tidy_up(self) -> None:
        """Nothing is kept of an instance."""


def on_aws(config: dict[str, Any], egress: Egress, groups: Groups, metrics: Metrics) -> ControllerCloud:
    cluster = config["cluster"]
    region = config["region"]
    endpoints = config["endpoints"]
    proxy_for = egress.proxy_for
    metadata = Metadata()
    ec2 = Ec2(metadata, region, endpoints["ec2"], proxy_for(endpoints["ec2"]))
    instances = Instances(ec2, metrics)
    # Less patient than its callers, who then hear which endpoint it was.
    sts = PooledServer(endpoints["sts"], ssl.create_default_context(), proxy=proxy_for(endpoints["sts"]), timeout=5)
    routes = api_targets = None
    if config["route_tables"]:
        routes = PodRoutes(ec2, instances, cluster, config["route_tables"], config["pod_cidr"], config["node_prefix"])
    if config["target_groups"]:
        url = config["balancing_endpoint"]
        balancing = QueryClient(metadata, region, url, targets.SERVICE, targets.VERSION, proxy_for(url))
        api_targets = targets.ApiTargets(balancing, config["target_groups"], config["member_addresses"])
    verifier = AwsVerifier(cluster, config["partition"], config["account"], sts, instances, groups)
    return ControllerCloud(verifier, _Machines(instances), routes, api_targets)
