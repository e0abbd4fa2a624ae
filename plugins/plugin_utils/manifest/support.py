"""What Slipway does with each field. A field that is not listed here is unsupported.

An entry covers the fields inside it, unless one of them has an entry of its own.
"""

from __future__ import annotations

from functools import cache

HONOURED, OBSOLETE, UNSUPPORTED = "honoured", "obsolete", "unsupported"

# Here an empty section is a choice, as in `calico: {}`.
CHOSEN_BY_PRESENCE = ("spec.networking.", "spec.authentication.")

_HONOURED = {
    "Cluster": """
        DisableSubnetTags additionalNetworkCIDRs additionalPolicies additionalSans api assets authorization
        cloudLabels cloudProvider clusterDNSDomain configBase containerRuntime dnsZone externalPolicies
        containerd.version containerd.runc.version containerd.sandboxImage
        etcdClusters[].name etcdClusters[].version etcdClusters[].etcdMembers[]
        iam.allowContainerRegistry iam.permissionsBoundary
        kubeAPIServer.serviceNodePortRange kubeDNS.coreDNSImage kubeDNS.replicas kubeProxy.enabled kubeProxy.proxyMode
        kubelet.anonymousAuth kubelet.authenticationTokenWebhook kubelet.authorizationMode
        kubernetesApiAccess kubernetesVersion masterPublicName networkCIDR networkID networking.kubenet
        networking.cni nodePortAccess nonMasqueradeCIDR podCIDR serviceClusterIPRange sshAccess sshKeyName
        subnets[].cidr subnets[].egress subnets[].id subnets[].name subnets[].publicIP subnets[].type subnets[].zone
        subnets[].additionalRoutes[] sysctlParameters topology
    """,
    "InstanceGroup": """
        additionalSecurityGroups additionalUserData[] associatePublicIp cloudLabels cpuCredits
        detailedInstanceMonitoring image instanceMetadata machineType maxSize minSize nodeLabels role
        rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops rootVolumeSize rootVolumeThroughput rootVolumeType
        subnets sysctlParameters taints
    """,
    "SSHCredential": "publicKey",
}

_AS_UNIT = "etcd runs as a systemd unit, not as a pod, so this has no effect."
_NO_GOSSIP = "Members have fixed addresses, so nothing is gossiped."
_OBSOLETE = {
    "Cluster": {
        "channel": "Slipway reads no channel: versions come from the manifest and from Slipway's own defaults.",
        "docker": "containerd is used in place of docker, so this has no effect.",
        "dnsControllerGossipConfig": _NO_GOSSIP,
        "gossipConfig": _NO_GOSSIP,
        "etcdClusters[].cpuRequest": _AS_UNIT,
        "etcdClusters[].memoryRequest": _AS_UNIT,
        "etcdClusters[].image": _AS_UNIT,
        "etcdClusters[].provider": "Slipway runs etcd itself, with no etcd-manager.",
        "etcdClusters[].manager": "Slipway runs etcd itself, with no etcd-manager, and takes no etcd backups.",
        "etcdClusters[].enableEtcdTLS": "etcd always uses TLS.",
        "etcdClusters[].enableTLSAuth": "etcd always asks for client certificates.",
        "iam.legacy": "Roles always get the least that they need.",
        "masterInternalName": "The internal name is always api.internal.<cluster>.",
        "topology.masters": "The types of the control plane's subnets decide whether it is private.",
        "topology.nodes": "The types of a group's subnets decide whether it is private.",
        "topology.bastion.idleTimeoutSeconds": "The bastion is behind a Network balancer, whose idle timeout is 350 s.",
    },
    "InstanceGroup": {"compressUserData": "User-data is compressed whenever it would otherwise be too large."},
    "SSHCredential": {},
}

_UNSUPPORTED = {
    "Cluster": {
        "networking.weave": "kOps has withdrawn weave; its successors are calico and cilium.",
        "networking.canal": "kOps has withdrawn canal; its successors are calico and cilium.",
    },
}


@cache
def _entries(kind: str) -> dict[str, tuple[str, str]]:
    entries = {
        **dict.fromkeys(_HONOURED[kind].split(), (HONOURED, "")),
        **{path: (OBSOLETE, note) for path, note in _OBSOLETE[kind].items()},
        **{path: (UNSUPPORTED, note) for path, note in _UNSUPPORTED.get(kind, {}).items()},
    }
    return {f"spec.{path}": entry for path, entry in entries.items()}


@cache
def status(kind: str, path: str) -> tuple[str, str]:
    """Return the status, and what to tell the user. A section counts as honoured if anything inside it has an entry."""
    entries = _entries(kind)
    if path not in entries and any(entry.startswith(f"{path}.") for entry in entries):
        return HONOURED, ""
    while path and path not in entries:
        path = path.rpartition(".")[0]
    return entries.get(path, (UNSUPPORTED, "Slipway does not support this, and the cluster would differ without it."))
