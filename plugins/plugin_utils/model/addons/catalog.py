"""Which add-ons a cluster gets, in the order in which they are applied."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...manifest.addons_spec import Chart, Options
from ...manifest.spec import Cluster
from ..names import short_hash
from . import cloud, scaling, services, small_networks
from .calico import calico
from .cilium import cilium
from .declaration import NAMESPACE, AddOn, Source

# By the section of the manifest that asks for each.
DECLARATIONS: dict[str, Callable[[Cluster, Options], AddOn | None]] = {
    "cloudControllerManager": cloud.cloud_controller,
    "networking.amazonvpc": small_networks.amazon_vpc,
    "networking.calico": calico,
    "networking.cilium": cilium,
    "networking.flannel": small_networks.flannel,
    "networking.kindnet": small_networks.kindnet,
    "kubeDNS.nodeLocalDNS": services.node_local_dns,
    "snapshotController": services.snapshot_controller,
    "cloudConfig.awsEBSCSIDriver": cloud.ebs_driver,
    "certManager": services.cert_manager,
    "metricsServer": scaling.metrics_server,
    "clusterAutoscaler": scaling.autoscaler,
    "nodeTerminationHandler": scaling.termination_handler,
    "nodeProblemDetector": services.problem_detector,
    "awsLoadBalancerController": cloud.balancer_controller,
}


def build_addons(cluster: Cluster) -> list[AddOn]:
    chosen = cluster.addons.chosen
    declared = (declare(cluster, chosen[section]) for section, declare in DECLARATIONS.items() if section in chosen)
    return [*filter(None, declared), *map(_chart, cluster.addons.charts), *map(_manifest, cluster.addons.manifests)]


def _chart(chart: Chart) -> AddOn:
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": chart.namespace}}
    return AddOn(
        chart.name,
        "",
        (Source(chart.url, chart.sha256),),
        chart.values,
        chart.namespace,
        images={image: image for image in chart.images},
        objects=() if chart.namespace == NAMESPACE else (namespace,),
        pinned=False,
    )


def _manifest(location: str) -> AddOn:
    stem = re.sub(r"[^a-z0-9]+", "-", location.partition("?")[0].rpartition("/")[2].partition(".")[0].lower())
    name = f"{stem[:40].strip('-') or 'manifest'}-{short_hash(location)}"
    # As kubectl would have it.
    return AddOn(name, "", namespace="default", pinned=False, location=location)
