"""A spare of what it takes to reach this machine's Node. It is kept in memory, and outlasts whatever the disk loses."""

from __future__ import annotations

import json

from ...common.contract import paths
from ...common.files import ensure_file
from ...common.kube import Kube, client_tls
from ...common.pki.keyset import KUBERNETES_CA
from ...common.pki.node_profiles import KUBELET
from ...common.web import Server
from .boot import Node
from .credentials import node_certificate, pair
from .host import Host

CERTIFICATE = f"{paths.RUNTIME}/kubelet"
_WAY = f"{paths.RUNTIME}/node.json"


def keep_spare(node: Node) -> None:
    host = node.host
    for original, copy in zip(pair(node_certificate(KUBELET)), pair(CERTIFICATE)):
        ensure_file(host.path(copy), host.read(original) or b"", 0o600)
    way = {"name": node.machine.name, "server": node.config["APIServer"], "ca": node.config["CAs"][KUBERNETES_CA]}
    ensure_file(host.path(_WAY), json.dumps(way).encode(), 0o600)


def spare_client(host: Host, timeout: float) -> tuple[Kube, str]:
    """Return a client and the Node's name. Raise OSError if nodeup has not ended well since the machine booted."""
    way = json.loads(host.path(_WAY).read_bytes())
    tls = client_tls(way["ca"], *(str(host.path(file)) for file in pair(CERTIFICATE)))
    return Kube(Server(way["server"], tls, timeout=timeout)), way["name"]
