"""The files that nodes download and the images that they pull, after mirrors are applied."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import urlsplit

from ...module_utils.nodeup import paths
from ..manifest.software_spec import Software
from ..manifest.spec import Cluster, Group, Role

GITHUB = "https://github.com"
KUBERNETES_REGISTRY = "registry.k8s.io"
CONTROL_PLANE_PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
KUBENET_PLUGINS = ("ptp", "host-local", "portmap", "loopback")


@dataclass(frozen=True)
class Asset:
    name: str
    architecture: str
    url: str
    checksum_url: str
    folder: str = paths.BIN
    # None for a single program. For an archive, the programs to take from it; empty for all.
    members: tuple[str, ...] | None = None


def assets_of(cluster: Cluster, group: Group) -> list[Asset]:
    if group.role == Role.BASTION:
        return []
    software, arch = cluster.software, group.architecture

    def asset(
        name: str, url: str, checksums: str, folder: str = paths.BIN, members: tuple[str, ...] | None = None
    ) -> Asset:
        """`checksums` is a suffix for the URL, or the name of a file beside it."""
        url = mirrored_file(software, url)
        listed = url + checksums if checksums.startswith(".") else f"{url.rpartition('/')[0]}/{checksums}"
        return Asset(name, arch, url, listed, folder, members)

    def release(project: str, version: str, file: str) -> str:
        return f"{GITHUB}/{project}/releases/download/v{version}/{file.format(version=version, arch=arch)}"

    is_member = group.role == Role.CONTROL_PLANE
    programs = [
        "kubelet",
        *(["kube-proxy"] if cluster.components.proxy_mode else []),
        *(CONTROL_PLANE_PROGRAMS * is_member),
    ]
    kubernetes = software.kubernetes_url or f"https://dl.k8s.io/release/v{software.kubernetes}"
    containerd = release("containerd/containerd", software.containerd, "containerd-{version}-linux-{arch}.tar.gz")
    plugins = release("containernetworking/plugins", software.cni_plugins, "cni-plugins-linux-{arch}-v{version}.tgz")
    etcd = release("etcd-io/etcd", software.etcd, "etcd-v{version}-linux-{arch}.tar.gz")
    return [
        *(asset(name, f"{kubernetes}/bin/linux/{arch}/{name}", ".sha256") for name in programs),
        asset("containerd", containerd, ".sha256sum", members=("containerd", "containerd-shim-runc-v2", "ctr")),
        asset("runc", release("opencontainers/runc", software.runc, "runc.{arch}"), "runc.sha256sum"),
        asset("cni-plugins", plugins, ".sha256", paths.CNI_BIN, KUBENET_PLUGINS if cluster.network.kubenet else ()),
        *([asset("etcd", etcd, "SHA256SUMS", members=("etcd", "etcdctl"))] if is_member else []),
    ]


def build_assets(cluster: Cluster) -> list[Asset]:
    kinds = {(group.role, group.architecture): group for group in cluster.groups}
    return list(dict.fromkeys(asset for group in kinds.values() for asset in assets_of(cluster, group)))


def build_images(software: Software) -> list[str]:
    return [mirrored_image(software, image) for image in (software.sandbox_image, software.coredns_image)]


def mirrored_file(software: Software, url: str) -> str:
    if not software.file_mirror or urlsplit(url).netloc == urlsplit(software.file_mirror).netloc:
        return url
    return software.file_mirror + urlsplit(url).path


def mirrored_image(software: Software, image: str) -> str:
    mirror = software.image_proxy or software.image_registry
    if not mirror or image.startswith(f"{mirror}/"):
        return image
    if software.image_registry:
        return f"{mirror}/{image.removeprefix(f'{KUBERNETES_REGISTRY}/').replace('/', '-')}"
    first, slash, rest = image.partition("/")
    has_host = slash and ("." in first or ":" in first or "/" in rest)
    return f"{mirror}/{rest if has_host else image}"
