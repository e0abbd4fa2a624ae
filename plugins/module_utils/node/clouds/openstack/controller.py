"""The controller's parts on OpenStack."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ....common.egress import Egress
from ....common.kube import Kube
from ...controller.cloud import ControllerCloud
from ...controller.groups import Groups
from .admissions import Admissions
from .api import OpenStack
from .identity import NovaVerifier
from .routes import RouterRoutes
from .servers import Servers


def on_openstack(
    config: dict[str, Any], egress: Egress, groups: Groups, kube: Kube, credential_file: Path
) -> ControllerCloud:
    # Less patient than its callers, who then hear which endpoint it was.
    api = OpenStack(credential_file, egress.proxy_for, timeout=8)
    cluster = config["cluster"]
    network = config["network_id"]
    admissions = Admissions(kube)
    servers = Servers(api, cluster, network, admissions)
    verifier = NovaVerifier(cluster, config["project_id"], config["require_proof"], servers, groups, kube, admissions)
    if not config["router_id"]:
        return ControllerCloud(verifier, servers, None)
    # A router with many routes is slow to change, and no joining node waits for the answer.
    patient = OpenStack(credential_file, egress.proxy_for, timeout=60)
    routes = RouterRoutes(patient, cluster, config["router_id"], network, config["pod_cidr"], config["node_prefix"])
    return ControllerCloud(verifier, servers, routes)
