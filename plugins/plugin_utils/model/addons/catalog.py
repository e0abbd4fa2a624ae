"""Which add-ons a cluster gets, in the order in which they are applied."""

from __future__ import annotations

import re
from importlib import import_module

from ...manifest.addons_spec import Chart
from ...manifest.spec import Cluster
from ..names import short_hash
from .declaration import NAMESPACE, AddOn, Source

# The module and the function, by the section of the manifest that asks for each. Ansible compiles a collection's
# modules anew on every run, so only those that a cluster needs are loaded.
DECLARATIONS = {
    "cloudControllerManager": ("..clouds.aws.addons.controllers", "cloud_controller"),
    "networking.amazonvpc": ("small_networks", "amazon_vpc"),
    "networking.calico": ("calico", "calico"),
    "networking.cilium": ("cilium", "cilium"),
    "networking.flannel": ("small_networks", "flannel"),
    "networking.kindnet": ("small_networks", "kindnet"),
    "kubeDNS.nodeLocalDNS": ("services", "node_local_dns"),
    "snapshotController": ("services", "snapshot_controller"),
    "cloudConfig.awsEBSCSIDriver": ("..clouds.aws.addons.controllers", "ebs_driver"),
    "cloudConfig.openstack.blockStorage": ("..clouds.openstack.addons.controllers", "cinder_driver"),
    "certManager": ("services", "cert_manager"),
    "metricsServer": ("scaling", "metrics_server"),
    "clusterAutoscaler": ("scaling", "autoscaler"),
    "nodeTerminationHandler": ("scaling", "termination_handler"),
    "nodeProblemDetector": ("services", "problem_detector"),
    "awsLoadBalancerController": ("..clouds.aws.addons.controllers", "balancer_controller"),
}
# Where a cloud has its own.
INSTEAD = {"openstack": {"cloudControllerManager": ("..clouds.openstack.addons.controllers", "cloud_controller")}}


def build_addons(cluster: Cluster) -> list[AddOn]:
    chosen = cluster.addons.chosen
    declared = (
        getattr(import_module(f".{module}", __package__), function)(cluster, chosen[section])
        for section, (module, function) in (DECLARATIONS | INSTEAD.get(cluster.cloud, {})).items()
        if section in chosen
    )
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
