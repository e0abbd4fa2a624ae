"""The part of the Spec that says what runs on the machines."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Software:
    kubernetes: str
    # Where the Kubernetes binaries are, when the manifest's version is a URL.
    kubernetes_url: str
    etcd: str
    containerd: str
    runc: str
    cni_plugins: str
    sandbox_image: str
    coredns_image: str
    file_mirror: str
    image_proxy: str
    image_registry: str

    @property
    def minor(self) -> int:
        return minor_version(self.kubernetes)


@dataclass(frozen=True)
class Components:
    node_ports: tuple[int, int]
    # Empty when there is no kube-proxy.
    proxy_mode: str
    dns_replicas: int


@dataclass(frozen=True)
class HostSettings:
    """One group's, with the cluster's merged in."""

    sysctls: tuple[str, ...]


def minor_version(version: str) -> int:
    parts = version.split(".")
    return int(parts[1]) if len(parts) > 1 else 0
