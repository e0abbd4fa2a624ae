"""The status of the fields that shape the cloud's resources. Paths start below `spec`."""

from __future__ import annotations

HONOURED = {
    "Cluster": """
        DisableSubnetTags additionalNetworkCIDRs additionalPolicies additionalSans api cloudLabels cloudProvider
        clusterDNSDomain configBase dnsZone externalPolicies etcdClusters[].name etcdClusters[].etcdMembers[]
        iam.allowContainerRegistry iam.permissionsBoundary kubernetesApiAccess masterPublicName networkCIDR networkID
        networking.kubenet networking.cni nodePortAccess nonMasqueradeCIDR podCIDR serviceClusterIPRange sshAccess
        sshKeyName subnets[].cidr subnets[].egress subnets[].id subnets[].name subnets[].publicIP subnets[].type
        subnets[].zone subnets[].additionalRoutes[] topology
    """,
    "InstanceGroup": """
        additionalSecurityGroups additionalUserData[] associatePublicIp cloudLabels cpuCredits
        detailedInstanceMonitoring image instanceMetadata machineType maxSize minSize nodeLabels role
        rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops rootVolumeSize rootVolumeThroughput rootVolumeType
        subnets taints
    """,
    "SSHCredential": "publicKey",
}

_NO_GOSSIP = "Members have fixed addresses, so nothing is gossiped."
OBSOLETE = {
    "Cluster": {
        "dnsControllerGossipConfig": _NO_GOSSIP,
        "gossipConfig": _NO_GOSSIP,
        "iam.legacy": "Roles always get the least that they need.",
        "masterInternalName": "The internal name is always api.internal.<cluster>.",
        "topology.masters": "The types of the control plane's subnets decide whether it is private.",
        "topology.nodes": "The types of a group's subnets decide whether it is private.",
        "topology.bastion.idleTimeoutSeconds": "The bastion is behind a Network balancer, whose idle timeout is 350 s.",
    },
    "InstanceGroup": {"compressUserData": "User-data is compressed whenever it would otherwise be too large."},
}

UNSUPPORTED = {
    "Cluster": {
        "networking.weave": "kOps has withdrawn weave; its successors are calico and cilium.",
        "networking.canal": "kOps has withdrawn canal; its successors are calico and cilium.",
    },
}
