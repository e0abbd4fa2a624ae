"""The file mirror: real binaries, under the paths and in the formats of their upstream releases."""

import hashlib
from contextlib import suppress
from pathlib import Path

from slipway_lab.assets import conda, debian, python
from slipway_lab.assets.archive import Entry, gzipped, tar
from slipway_lab.assets.cache import cached
from slipway_lab.paths import cache_dir

ETCD_VERSION = "3.4.16"
HELM_VERSION = "3.19.0"
CNI_VERSION = "1.3.0"
CNI_PLUGINS = ("bandwidth", "bridge", "firewall", "host-local", "loopback", "portmap", "ptp", "tuning")
KUBERNETES_PROGRAMS = {
    "kubernetes-server": ("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    "kubernetes-node": ("kubelet", "kube-proxy"),
    "kubernetes-client": ("kubectl",),
}


def root() -> Path:
    return cache_dir() / "mirror"


def kubernetes(version: str) -> Path:
    """Mirror one release of Kubernetes, and return the folder with its programs."""

    def build(folder: Path) -> None:
        programs = folder / "bin/linux/amd64"
        programs.mkdir(parents=True)
        with conda.unpacked(version, *KUBERNETES_PROGRAMS) as packages:
            for package, names in KUBERNETES_PROGRAMS.items():
                for name in names:
                    content = (packages / package / "bin" / name).read_bytes()
                    (programs / name).write_bytes(content)
                    (programs / name).chmod(0o755)
                    (programs / f"{name}.sha256").write_text(hashlib.sha256(content).hexdigest())

    return cached(f"mirror/release/v{version}", f"fetching Kubernetes {version}", build) / "bin/linux/amd64"


def components() -> dict[str, str]:
    """Mirror everything else that a node downloads, and return the versions."""
    containerd, runc = debian.version("containerd"), debian.version("runc")
    for project, version, build in (
        ("etcd-io/etcd", ETCD_VERSION, _etcd),
        ("containerd/containerd", containerd, _containerd),
        ("opencontainers/runc", runc, _runc),
        ("containernetworking/plugins", CNI_VERSION, _cni_plugins),
    ):
        cached(f"mirror/{project}/releases/download/v{version}", f"mirroring {project} {version}", build)
    python.mirror()
    _link_to_root(cached(f"helm/v{HELM_VERSION}", f"mirroring Helm {HELM_VERSION}", _helm))
    return {
        "helm": HELM_VERSION,
        "etcd": ETCD_VERSION,
        "containerd": containerd,
        "runc": runc,
        "cni_plugins": CNI_VERSION,
    }


def _publish(folder: Path, name: str, content: bytes, checksum_file: str) -> None:
    (folder / name).write_bytes(content)
    (folder / checksum_file).write_text(f"{hashlib.sha256(content).hexdigest()}  {name}\n")


def _bundle(source: Path, names: tuple[str, ...], prefix: str) -> bytes:
    files = (Entry(f"{prefix}/{name}", (source / name).read_bytes()) for name in names)
    return gzipped(tar([Entry(prefix), *files]))


def _helm(folder: Path) -> None:
    name = f"helm-v{HELM_VERSION}-linux-amd64.tar.gz"
    with conda.unpacked(HELM_VERSION, "kubernetes-helm") as packages:
        archive = _bundle(packages / "kubernetes-helm/bin", ("helm",), "linux-amd64")
    _publish(folder, name, archive, f"{name}.sha256sum")


def _link_to_root(folder: Path) -> None:
    """Helm's own host has no folders."""
    for file in folder.iterdir():
        with suppress(FileExistsError):
            (root() / file.name).hardlink_to(file)


def _etcd(folder: Path) -> None:
    stem = f"etcd-v{ETCD_VERSION}-linux-amd64"
    with conda.unpacked(ETCD_VERSION, "etcd") as packages:
        _publish(folder, f"{stem}.tar.gz", _bundle(packages / "etcd/bin", ("etcd", "etcdctl"), stem), "SHA256SUMS")


def _containerd(folder: Path) -> None:
    name = f"containerd-{debian.version('containerd')}-linux-amd64.tar.gz"
    _publish(folder, name, _bundle(debian.programs(), debian.PROGRAMS["containerd"], "bin"), f"{name}.sha256sum")


def _runc(folder: Path) -> None:
    _publish(folder, "runc.amd64", (debian.programs() / "runc").read_bytes(), "runc.sha256sum")


def _cni_plugins(folder: Path) -> None:
    name = f"cni-plugins-linux-amd64-v{CNI_VERSION}.tgz"
    with conda.unpacked(CNI_VERSION, "cni-plugins") as packages:
        _publish(folder, name, _bundle(packages / "cni-plugins/lib/cni", CNI_PLUGINS, "."), f"{name}.sha256")
