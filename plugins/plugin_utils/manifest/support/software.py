"""The status of the fields that shape what runs on the machines. Paths start below `spec`."""

from __future__ import annotations

HONOURED = {
    "Cluster": """
        assets authorization containerRuntime containerd.version containerd.runc.version containerd.sandboxImage
        etcdClusters[].version kubeAPIServer.serviceNodePortRange kubeDNS.coreDNSImage kubeDNS.replicas
        kubeProxy.enabled kubeProxy.proxyMode kubelet.anonymousAuth kubelet.authenticationTokenWebhook
        kubelet.authorizationMode kubernetesVersion sysctlParameters
    """,
    "InstanceGroup": "sysctlParameters",
}

_AS_UNIT = "etcd runs as a systemd unit, not as a pod, so this has no effect."
OBSOLETE = {
    "Cluster": {
        "channel": "Slipway reads no channel: versions come from the manifest and from Slipway's own defaults.",
        "docker": "containerd is used in place of docker, so this has no effect.",
        "etcdClusters[].cpuRequest": _AS_UNIT,
        "etcdClusters[].memoryRequest": _AS_UNIT,
        "etcdClusters[].image": _AS_UNIT,
        "etcdClusters[].provider": "Slipway runs etcd itself, with no etcd-manager.",
        "etcdClusters[].manager": "Slipway runs etcd itself, with no etcd-manager, and takes no etcd backups.",
        "etcdClusters[].enableEtcdTLS": "etcd always uses TLS.",
        "etcdClusters[].enableTLSAuth": "etcd always asks for client certificates.",
    },
}

UNSUPPORTED: dict[str, dict[str, str]] = {}
