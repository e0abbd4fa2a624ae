"""Flannel and kindnet."""

import json

from ...core import ports
from ...manifest.addons_spec import Options
from ...manifest.spec import Cluster
from .declaration import GITHUB_FILES, AddOn, Source, Traffic, Workload, flags, image, patch, picked, variables
from .host_files import FOREIGN_ROUTES, STABLE_ADDRESSES

KINDNET_FLAGS = {
    "dnsCaching": "dns-caching",
    "fastPathThreshold": "fastpath-threshold",
    "logLevel": "v",
    "masquerade.enabled": "masquerading",
    "masquerade.nonMasqueradeCIDRs": "no-masquerade-cidr",
    "nat64": "nat64",
    "networkPolicies": "network-policy",
}


def flannel(cluster: Cluster, options: Options) -> AddOn:
    version = "0.28.9"
    sha256 = "e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0"
    backend = options.get("backend", "udp")
    network = {
        "Network": cluster.network.pod_cidr,
        "EnableNFTables": cluster.components.proxy_mode == "nftables",
        "Backend": {"Type": backend},
    }
    agent = Workload("DaemonSet", "kube-flannel-ds", "kube-flannel")
    patches = [
        patch("ConfigMap", "kube-flannel-cfg", data={"net-conf.json": json.dumps(network)}),
        # The udp backend opens /dev/net/tun.
        agent.patch(securityContext={"privileged": backend == "udp"}),
    ]
    if resync := picked(options, {"iptablesResyncSeconds": "FLANNELD_IPTABLES_RESYNC"}):
        patches.append(agent.patch(env=variables(resync)))
    return AddOn(
        "flannel",
        version,
        (Source(f"{GITHUB_FILES}/flannel-io/flannel/v{version}/Documentation/kube-flannel.yml", sha256),),
        images={
            **image("ghcr.io/flannel-io/flannel", f"v{version}"),
            **image("ghcr.io/flannel-io/flannel-cni-plugin", "v1.9.1-flannel3"),
        },
        patches=tuple(patches),
        traffic=(Traffic(backend, "udp", ports.FLANNEL_UDP if backend == "udp" else ports.VXLAN),),
        files=STABLE_ADDRESSES,
    )


def kindnet(cluster: Cluster, options: Options) -> AddOn:
    """Declare kindnet. It has no tunnel: as with kubenet, the bootstrap controller routes each node's pod range."""
    version = "1.0.0"
    sha256 = "f5fdc476fc0bccec0930642397f0b228a6186f1eacbf4d20be8565d75c9d2d5a"
    settings = {
        "hostname-override": "$(NODE_NAME)",
        "no-masquerade-cidr": [cluster.network.pod_cidr, cluster.network.service_cidr],
        "dns-caching": False,
        "nat64": False,
        "network-policy": False,
        "fastpath-threshold": 0,
        "v": 2,
        **picked(options, KINDNET_FLAGS),
    }
    agent = Workload("DaemonSet", "kindnet", "kindnet-cni")
    critical = {"priorityClassName": "system-node-critical"}
    return AddOn(
        "kindnet",
        version,
        (Source(f"{GITHUB_FILES}/kubernetes-sigs/kindnet/v{version}/install-kindnet.yaml", sha256),),
        images=image("registry.k8s.io/networking/kindnet", f"v{version}"),
        patches=(agent.patch(pod=critical, command=["/bin/kindnetd", *flags(settings)]),),
        files=FOREIGN_ROUTES,
    )
