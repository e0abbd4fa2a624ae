"""The unit of the bootstrap controller, which runs unprivileged and is handed its keys by systemd."""

import json
import re
import shutil
import socket
import sys

from ...common.contract import paths
from ...common.contract.node_config import with_cloud_keys
from ...common.pki.certificates import Profile
from ...common.pki.keyset import KUBERNETES_CA
from ..controller.config import ControllerConfig
from .boot import Node
from .credentials import pair
from .host import Host
from .services import Service
from .signer import Signer

CONTROLLER_USER = "slipway-controller"
NO_SUCH_USER = 2
WORKER_CONFIGS = "igconfig/node"
LOADS_CREDENTIALS_SINCE = 247
CONTROLLER_SANDBOX = (
    "DynamicUser=yes",
    "CapabilityBoundingSet=",
    "ProtectHome=yes",
    "RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK",
    "RestrictNamespaces=yes",
    "LockPersonality=yes",
    # glibc would otherwise keep a heap for each of many threads.
    "Environment=MALLOC_ARENA_MAX=2",
    "SystemCallArchitectures=native",
)


def bootstrap_controller(node: Node, signer: Signer) -> Service:
    spec = node.config["ControlPlane"]["controller"]
    slipway = node.boot["Slipway"]
    folder = paths.CONTROLLER
    names = tuple(node.resolve(name) for name in spec["certificate_names"])
    signer.issue(f"{folder}/kops-controller", KUBERNETES_CA, Profile("kops-controller", client=False, names=names))
    signer.issue(f"{folder}/client", KUBERNETES_CA, Profile(spec["user"]))
    signer.copy_keypair(f"{folder}/{KUBERNETES_CA}", KUBERNETES_CA)
    config: ControllerConfig = {
        "region": slipway["region"],
        "store": slipway["store"],
        "port": spec["port"],
        "node_prefix": spec["node_prefix"],
        "egress": {"proxy": node.egress.proxy, "excludes": node.egress.excludes},
        "cluster": node.config["ClusterName"],
        "api_server": node.config["APIServer"],
        "certificates": node.config["NodeCertificates"],
        "keypair_id": node.config["KeypairIDs"][KUBERNETES_CA],
        "pod_cidr": node.config["Network"]["pod_cidr"],
        "address": "::" if socket.has_dualstack_ipv6() else "0.0.0.0",
    }
    config = with_cloud_keys(config, node.cloud.controller_config(node))
    node.host.write(f"{folder}/config.json", json.dumps(config, indent=2, sort_keys=True) + "\n", 0o600)
    pairs = [file for stem in ("kops-controller", "client", KUBERNETES_CA) for file in pair(f"{folder}/{stem}")]
    files = (f"{folder}/config.json", paths.CA, *pairs, *node.cloud.controller_files())
    credentials = _credential_settings(node.host, files)
    if "folder" in slipway["store"]:
        credentials.append(f"User={_chown_worker_configs(node.host)}")
    return Service(
        "kops-controller",
        "Slipway bootstrap controller",
        [sys.executable, "-I", paths.PROGRAM, "controller"],
        inputs=(paths.PROGRAM, *files),
        settings=("Restart=always", "RestartSec=2", *CONTROLLER_SANDBOX, *credentials),
    )


def _chown_worker_configs(host: Host) -> str:
    """Give the controller's user the workers' configs, which can hold a registry's login. Return that user."""
    if host.run("getent", "passwd", CONTROLLER_USER, accept=(0, NO_SUCH_USER)).returncode:
        host.run("useradd", "--system", "--no-create-home", "--shell=/usr/sbin/nologin", CONTROLLER_USER)
    for file in host.path(f"{paths.STORE_COPY}/{WORKER_CONFIGS}").glob("*/*/*.yaml"):
        shutil.chown(file, CONTROLLER_USER)
        file.chmod(0o600)
    return CONTROLLER_USER


def _credential_settings(host: Host, files: tuple[str, ...]) -> list[str]:
    version = re.search(r"\d+", host.run("systemctl", "--version").stdout)
    if version is None or int(version[0]) >= LOADS_CREDENTIALS_SINCE:
        return [f"LoadCredential={file.rpartition('/')[2]}:{file}" for file in files]
    # Ubuntu 20.04. The plus sign runs a command as root; the folder is the unit's user's alone.
    folder = "/run/kops-controller"
    return [
        "RuntimeDirectory=kops-controller",
        "RuntimeDirectoryMode=0700",
        f"Environment=CREDENTIALS_DIRECTORY={folder}",
        f"ExecStartPre=+/bin/sh -c 'cp {' '.join(files)} {folder} && chown -R --reference={folder} {folder}'",
    ]
