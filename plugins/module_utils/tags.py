"""The cloud tags by which a cluster's resources are found. They are kOps' own."""

from __future__ import annotations

CLUSTER = "KubernetesCluster"
GROUP = "kops.k8s.io/instancegroup"


def ownership(cluster: str) -> str:
    return f"kubernetes.io/cluster/{cluster}"
