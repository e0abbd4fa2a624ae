"""All that the data plane takes from a manifest: what to mirror, under which names, and where the operator is."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

import yaml

from slipway_lab.errors import LabError

FILE_MIRROR = "mirror.lab.test"
IMAGE_MIRROR = "registry.lab.test"
# A mirror whose name starts so wants this login, and has a CA that the hosts' image does not trust.
PRIVATE_PREFIX, PRIVATE_LOGIN = "private.", "lab:Mirror p@ss/w0rd"
OPERATOR_ADDRESS = "198.51.100.10"


@dataclass(frozen=True)
class Site:
    manifest: str
    digest: str
    kubernetes_version: str
    # URL -> the folder of the mirror that it stands for.
    file_mirrors: dict[str, str]
    image_mirrors: list[str]
    api_source: str
    ssh_source: str
    on_vpn: bool
    # With its user and password, if the manifest has them.
    egress_proxy: str = ""
    on_openstack: bool = False

    def dumps(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Site":
        return cls(**json.loads(path.read_text()))


def read_manifest(path: Path) -> Site:
    """Read a file of YAML documents, or a folder of such files."""
    path = path.resolve()
    files = sorted(file for file in path.iterdir() if file.suffix in (".yaml", ".yml")) if path.is_dir() else [path]
    try:
        texts = [file.read_text() for file in files]
        documents = [document for text in texts for document in yaml.safe_load_all(text)]
    except OSError as error:
        raise LabError(f"Cannot read the manifest {path}: {error.strerror}.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise LabError(f"{path} is not valid YAML: {error}") from error
    specs = [_get(document, "spec") for document in documents if _get(document, "kind") == "Cluster"]
    if not specs:
        raise LabError(f"{path} has no document of kind Cluster.")
    spec = specs[0]

    release = str(_get(spec, "kubernetesVersion") or "").rstrip("/")
    version = release.rpartition("/")[2].removeprefix("v")
    if not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise LabError(f"{path}: spec.kubernetesVersion is {release!r}. The lab needs a release such as 1.34.3.")
    file_mirrors = {f"https://{FILE_MIRROR}": ""}
    if repository := _get(spec, "assets.fileRepository"):
        file_mirrors[str(repository).rstrip("/")] = ""
    if "://" in release:
        file_mirrors[release] = f"release/v{version}"
    registries = [_get(spec, "assets.containerProxy"), _get(spec, "assets.containerRegistry")]

    dns = _get(spec, "topology.dns.type") or _get(spec, "networking.topology.dns")
    on_vpn = str(_get(spec, "api.loadBalancer.type")).lower() == "internal" or str(dns).lower() == "private"
    vpc = [] if on_vpn else _networks([_get(spec, "networkCIDR") or _get(spec, "networking.networkCIDR")])
    return Site(
        manifest=str(path),
        digest=hashlib.sha256("".join(texts).encode()).hexdigest(),
        kubernetes_version=version,
        file_mirrors=file_mirrors,
        image_mirrors=[IMAGE_MIRROR, "registry-1.docker.io", *(str(name).rstrip("/") for name in registries if name)],
        api_source=_source(_networks(_get(spec, "kubernetesApiAccess") or _get(spec, "api.access")), vpc),
        ssh_source=_source(_networks(_get(spec, "sshAccess")), vpc),
        on_vpn=on_vpn,
        egress_proxy=_proxy(spec),
        on_openstack=_get(spec, "cloudProvider") == "openstack",
    )


def _proxy(spec: Any) -> str:
    host = str(_get(spec, "egressProxy.httpProxy.host") or "").removeprefix("http://").rstrip("/")
    port = "" if re.search(r":\d+$", host) else f":{_get(spec, 'egressProxy.httpProxy.port') or 80}"
    return f"http://{host}{port}" if host else ""


def _source(admitted: list[IPv4Network], avoided: list[IPv4Network]) -> str:
    """Pick the operator's address: the usual one if it is admitted, else the last host of an admitted range."""
    if not any(IPv4Address(OPERATOR_ADDRESS) in network for network in admitted):
        for network in admitted:
            address = network[-2] if network.num_addresses > 2 else network[-1]
            if not address.is_loopback and not any(address in other for other in avoided):
                return str(address)
    return OPERATOR_ADDRESS


def _networks(values: Any) -> list[IPv4Network]:
    """Keep the IPv4 ranges of a list that may also hold IPv6 ranges and prefix lists."""
    networks = []
    for value in values if isinstance(values, list) else []:
        try:
            networks.append(IPv4Network(str(value), strict=False))
        except ValueError:
            continue
    return networks


def _get(node: Any, path: str) -> Any:
    for key in path.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node
