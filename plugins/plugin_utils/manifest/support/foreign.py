"""The honoured fields that belong to another cloud, by the cloud that they are foreign to. Paths start below `spec`."""

from __future__ import annotations


def _each(paths: str, note: str) -> dict[str, str]:
    return dict.fromkeys(paths.split(), note)


_OF_AWS = "This is for AWS, and has no effect on OpenStack."
_NO_SCALING = "OpenStack has no Auto Scaling: a group has minSize servers, so this has no effect."
_BALANCER = "api.loadBalancer"
_MEMBER = "etcdClusters[].etcdMembers[]"

# kOps leaves these out on that cloud too, so the cluster is the same without them.
WITHOUT_EFFECT = {
    "aws": {"Cluster": {"subnets[].region": "The subnets' zones decide the region."}},
    "openstack": {
        "Cluster": {
            **_each(
                f"""
                DisableSubnetTags additionalPolicies externalPolicies iam.allowContainerRegistry
                iam.permissionsBoundary iam.useServiceAccountExternalPermissions subnets[].publicIP
                topology.bastion.loadBalancer {_BALANCER}.accessLog {_BALANCER}.class
                {_BALANCER}.crossZoneLoadBalancing {_BALANCER}.subnets {_MEMBER}.volumeIops {_MEMBER}.volumeThroughput
                certManager.hostedZoneIDs cloudConfig.awsEBSCSIDriver cloudConfig.disableSecurityGroupIngress
                cloudConfig.elbSecurityGroup cloudConfig.nodeIPFamilies networking.calico.awsSrcDstCheck
                nodeTerminationHandler
                """,
                _OF_AWS,
            ),
            **_each(
                f"{_MEMBER}.encryptedVolume {_MEMBER}.kmsKeyId",
                "Cinder encrypts a volume if its type says so. Name such a type in volumeType.",
            ),
            "warmPool": _NO_SCALING,
        },
        "InstanceGroup": {
            **_each("cpuCredits detailedInstanceMonitoring iam instanceMetadata tenancy", _OF_AWS),
            **_each(
                """
                capacityRebalance instanceInterruptionBehavior instanceProtection maxInstanceLifetime maxPrice
                mixedInstancesPolicy suspendProcesses warmPool
                """,
                _NO_SCALING,
            ),
            **_each(
                """
                rootVolumeDeleteOnTermination rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops
                rootVolumeOptimization rootVolumeSize rootVolumeThroughput rootVolumeType
                """,
                "The flavor decides the root disk, unless the annotation openstack.kops.io/osVolumeBoot is set.",
            ),
        },
    },
}

_ONE_ROUTER = "On OpenStack, all subnets leave by the cluster's router, or by their owner's."
_NO_IAM = "OpenStack has no IAM that could trust service accounts."
UNSUPPORTED = {
    "aws": {"Cluster": {"cloudConfig.openstack": "This is for OpenStack, and cloudProvider says aws."}},
    "openstack": {
        "Cluster": {
            **_each("subnets[].additionalRoutes subnets[].egress", _ONE_ROUTER),
            **_each("iam.serviceAccountExternalPermissions serviceAccountIssuerDiscovery", _NO_IAM),
            **_each(f"{_BALANCER}.sslCertificate {_BALANCER}.sslPolicy", "The Octavia listener passes TLS through."),
            **_each(
                f"{_BALANCER}.additionalSecurityGroups {_BALANCER}.securityGroupOverride",
                "Octavia keeps the balancer's security group to itself; kubernetesApiAccess says who may call.",
            ),
            "awsLoadBalancerController.enabled": "This add-on is for AWS. Here, Services get Octavia balancers.",
            "clusterAutoscaler.enabled": "OpenStack has no Auto Scaling for this add-on to drive; minSize decides.",
            "subnets[].ipv6CIDR": "Slipway builds IPv4 clusters on OpenStack.",
        },
        "InstanceGroup": {
            "externalLoadBalancers": "Slipway adds servers to no balancer but the API's.",
            "securityGroupOverride": "Slipway writes rules into its own groups only. Use additionalSecurityGroups.",
            "volumes": "Slipway attaches no volumes but etcd's on OpenStack.",
        },
    },
}
