"""The Python that a machine fetches when its image has none that can run nodeup."""

import re

from ..manifest.spec import Cluster, Group, Role
from .assets import GITHUB, Asset, mirrored_file

VERSION = "3.11.13"
BUILD = "20250818"
PYPI = "https://files.pythonhosted.org/packages"
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
IMAGES_WITHOUT = re.compile(r"flatcar|focal|ubuntu\D*20\.04|buster|debian-10", re.IGNORECASE)

# Each library's file; then, by architecture, the digest that PyPI files it under, and its SHA-256.
WHEELS = {
    "cryptography-45.0.7-cp311-abi3-manylinux2014_{0}.manylinux_2_17_{0}.whl": {
        "amd64": (
            "bc29c238dd9107f10bfde09a4d1c52fd38828b1aa353ced11f358b5dd2507d24",
            "577470e39e60a6cd7780793202e63536026d9b8641de011ed9d8174da9ca5339",
        ),
        "arm64": (
            "fc6343641c5acce3a6105cf8bd5baeceeb1846bb63067d26dae3e5db59f1513a",
            "67285f8a611b0ebc0857ced2081e30302909f571a46bfa7a3cc0ad303fe015c6",
        ),
    },
    "cffi-1.17.1-cp311-cp311-manylinux_2_17_{0}.manylinux2014_{0}.whl": {
        "amd64": (
            "ff6bd45873c5e0242196f042d555526f92aa9e0c32355a1be1ff8c27f077fd37",
            "610faea79c43e44c71e1ec53a554553fa22321b65fae24889706c0a84d4ad86d",
        ),
        "arm64": (
            "2eea70ce63780f096e16ce8588efe039d3c4f91deb1dc01e9c73a287939c79a6",
            "a1ed2dd2972641495a3ec98445e09766f077aee98a1c896dcb4ad0d303628e41",
        ),
    },
    "PyYAML-6.0.2-cp311-cp311-manylinux_2_17_{0}.manylinux2014_{0}.whl": {
        "amd64": (
            "75e42c27590dfc9992f73aabbeb9241ae20220bd9452df27483b6e56d3975cc5",
            "3ad2a3decf9aaba3d29c8f537ac4b243e36bef957511b4766cb0057d32b0be85",
        ),
        "arm64": (
            "ad0cc804f5f922a9a6563bab712d8dcc70251e8af811fce4524d57c2c0fd49a4",
            "5d225db5a45f21e78dd9358e58a98702a0302f2659a3c6cd320564b75b86f47c",
        ),
    },
}


def lacks_python(group: Group) -> bool:
    """Whether the image's name shows that it has no usable Python. Any other image is checked when it boots."""
    return group.role != Role.BASTION and IMAGES_WITHOUT.search(group.image) is not None


def interpreter_of(cluster: Cluster, group: Group) -> list[Asset]:
    """Return the interpreter, and then its libraries."""
    if group.role == Role.BASTION:
        return []
    arch = group.architecture
    machine = MACHINES[group.architecture]
    optional = not lacks_python(group)
    release = mirrored_file(cluster.software, f"{GITHUB}/astral-sh/python-build-standalone/releases/download/{BUILD}")
    # S3 would read a plus sign as a space.
    file = f"cpython-{VERSION}%2B{BUILD}-{machine}-unknown-linux-gnu-install_only_stripped.tar.gz"
    assets = [Asset("python", arch, f"{release}/{file}", f"{release}/SHA256SUMS", optional=optional)]
    for wheel, digests in WHEELS.items():
        place, sha256 = digests[arch]
        url = mirrored_file(cluster.software, f"{PYPI}/{place[:2]}/{place[2:4]}/{place[4:]}/{wheel.format(machine)}")
        name = f"python-{wheel.partition('-')[0].lower()}"
        assets.append(Asset(name, arch, url, "", sha256=sha256, optional=optional))
    return assets


def build_interpreters(cluster: Cluster) -> list[Asset]:
    """Return an interpreter for each architecture. It is optional unless some group's image is known to need it."""
    nodes = (group for group in cluster.groups if group.role != Role.BASTION)
    neediest = {group.architecture: group for group in sorted(nodes, key=lacks_python)}
    return [asset for group in neediest.values() for asset in interpreter_of(cluster, group)]
