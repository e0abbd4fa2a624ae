"""Checks that let a running node change its API endpoint, or its certificate, with no failed call."""

import json
import ssl
from contextlib import closing
from dataclasses import replace
from functools import partial

from ...common.contract import paths
from ...common.contract.protocol import HEALTH_PATH
from ...common.errors import SlipwayError
from ...common.pki.keyset import KUBERNETES_CA
from ...common.pki.node_profiles import KUBELET
from ...common.web import Server
from .boot import Node


def _api(node: Node) -> Server:
    return Server(node.config["APIServer"], ssl.create_default_context(cadata=node.config["CAs"][KUBERNETES_CA]))


def await_new_server(node: Node) -> None:
    """Wait until a new API endpoint answers with the cluster's certificate. The kubelet keeps the old one so long."""
    current = node.host.read(paths.kubeconfig(KUBELET))
    if current and json.dumps(node.config["APIServer"]).encode() not in current:
        node.host.status.keep_trying("the API's new address", partial(_api(node).request, "GET", HEALTH_PATH))


def reaches_api(node: Node) -> bool:
    try:
        replace(_api(node), timeout=3).request("GET", HEALTH_PATH)
    except SlipwayError:
        return False
    return True


def await_api(node: Node) -> None:
    node.host.status.keep_trying("the API", partial(_api(node).request, "GET", HEALTH_PATH))


def await_reloaded_certificate(node: Node, file: str) -> None:
    """Wait until the API server serves this certificate, which it reloads without a restart."""
    server = _api(node)
    wanted = ssl.PEM_cert_to_DER_cert((node.host.read(file) or b"").decode())

    def attempt() -> None:
        with server.failures_named(), closing(server.connect()) as connection:
            if not isinstance(connection.sock, ssl.SSLSocket) or connection.sock.getpeercert(True) != wanted:
                raise SlipwayError(f"it has not loaded {file} yet")

    node.host.status.keep_trying("the API server's new certificate", attempt)
