"""kube_env.yaml: how a machine finds its config, and the values that only the cloud could tell."""

from __future__ import annotations

from typing import Any

from ...module_utils.common.contract import protocol
from ...module_utils.common.contract.paths import LOOPBACK
from ...module_utils.common.store import layout
from ..manifest.spec import Dns, Group, Role
from .addons.declaration import API_HOST
from .flows import POD_TO_API, WORKER_TO_API, WORKER_TO_CONTROLLER
from .node_config import node_certificates
from .outbound import proxy_to_store
from .plan import Plan

ROLE_NAMES = {Role.CONTROL_PLANE: "ControlPlane", Role.API_SERVER: "APIServer", Role.NODE: "Node"}


def kube_env(
    plan: Plan,
    group: Group,
    *,
    config_hash: str,
    config_values: dict[str, str],
    ca_bundle: str,
    nodeup_sha256: str,
    store: dict[str, str],
) -> dict[str, Any]:
    """The keys outside `Slipway` are kOps' own."""
    cluster = plan.cluster
    own: dict[str, Any] = {
        "region": cluster.region,
        **plan.cloud.boot_keys(cluster),
        "nodeup": {"sha256": nodeup_sha256},
    }
    boot: dict[str, Any] = {
        "CloudProvider": cluster.cloud,
        "ClusterName": cluster.name,
        "InstanceGroupName": group.name,
        "InstanceGroupRole": ROLE_NAMES[group.role],
        "NodeupConfigHash": config_hash,
        "Slipway": own,
    }
    if cluster.network.has_plugin_addon and not cluster.components.proxy_mode:
        own["pinned_hosts"] = {API_HOST: plan.flows[POD_TO_API].targets if group.role == Role.NODE else [LOOPBACK]}
    if group.role != Role.NODE:
        boot["ConfigBase"] = cluster.store.url
        own["nodeup"]["path"] = layout.nodeup(nodeup_sha256)
        url = store.get("url") or store.get("swift")
        proxy = proxy_to_store(cluster, url) if url else ""
        own.update(store={**store, "proxy": proxy} if proxy else store, values=config_values)
        return boot
    own["nodeup"]["path"] = protocol.NODEUP_PATH + nodeup_sha256
    boot["ConfigServer"] = {"servers": plan.bootstrap_servers, "CACertificates": ca_bundle}
    # A machine in a warm pool gets none until it is in service.
    if group.warm_pool is None:
        own["certificates"] = node_certificates(cluster)
    if cluster.dns == Dns.NONE:
        to_api = plan.flows[WORKER_TO_API]
        to_controller = plan.flows[WORKER_TO_CONTROLLER]
        boot["ConfigServer"]["tlsServerName"] = to_controller.host
        boot["APIServerIPs"] = plan.api_server_addresses
        own["host_names"] = [flow.host for flow in (to_api, to_controller) if flow.targets == to_api.targets]
    return boot
