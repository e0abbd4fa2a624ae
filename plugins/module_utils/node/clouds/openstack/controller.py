"""The controller's parts on OpenStack."""

from typing import cast

from ...controller.cloud import ControllerCloud, ControllerContext
from .admissions import Admissions
from .api import OpenStack
from .contract import ControllerKeys
from .identity import NovaVerifier
from .routes import RouterRoutes
from .servers import Servers


def on_openstack(context: ControllerContext) -> ControllerCloud:
    config = context.config
    keys = cast(ControllerKeys, config)
    kube = context.kube
    # The timeout is shorter than a node's, so that the node is told which endpoint failed.
    api = OpenStack(context.credential_file, context.egress.proxy_for, timeout=8)
    cluster = config["cluster"]
    network = keys["network_id"]
    admissions = Admissions(kube)
    servers = Servers(api, cluster, network, admissions)
    verifier = NovaVerifier(
        cluster, keys["project_id"], keys["require_proof"], servers, context.groups, kube, admissions
    )
    if not keys["router_id"]:
        return ControllerCloud(verifier, servers, None)
    # A router with many routes is slow to change, and no joining node waits for the answer.
    patient = OpenStack(context.credential_file, context.egress.proxy_for, timeout=60)
    routes = RouterRoutes(patient, cluster, keys["router_id"], network, config["pod_cidr"], config["node_prefix"])
    return ControllerCloud(verifier, servers, routes)
