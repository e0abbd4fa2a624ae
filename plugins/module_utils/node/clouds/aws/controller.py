"""The controller's parts on AWS."""

import ssl
from typing import cast

from ....common.pool import PooledServer
from ...controller.cloud import ControllerCloud, ControllerContext
from . import targets
from .contract import ControllerConfigKeys
from .ec2 import Ec2
from .identity import AwsVerifier
from .instances import Instances
from .metadata import Metadata
from .query import QueryClient
from .routes import PodRoutes


def on_aws(context: ControllerContext) -> ControllerCloud:
    config = context.config
    keys = cast(ControllerConfigKeys, config)
    cluster = config["cluster"]
    region = config["region"]
    endpoints = keys["endpoints"]
    proxy_for = context.egress.proxy_for
    metadata = Metadata()
    ec2 = Ec2(metadata, region, endpoints["ec2"], proxy_for(endpoints["ec2"]))
    instances = Instances(ec2, context.metrics)
    # The timeout is shorter than a node's, so that the node is told which endpoint failed.
    sts = PooledServer(endpoints["sts"], ssl.create_default_context(), proxy=proxy_for(endpoints["sts"]), timeout=5)
    routes = api_targets = None
    if keys["route_tables"]:
        routes = PodRoutes(ec2, instances, cluster, keys["route_tables"], config["pod_cidr"], config["node_prefix"])
    if keys["target_groups"]:
        url = keys["balancing_endpoint"]
        balancing = QueryClient(metadata, region, url, targets.SERVICE, targets.VERSION, proxy_for(url))
        api_targets = targets.ApiTargets(balancing, keys["target_groups"], keys["member_addresses"])
    verifier = AwsVerifier(cluster, keys["partition"], keys["account"], sts, instances, context.groups)
    return ControllerCloud(verifier, instances, routes, api_targets)
