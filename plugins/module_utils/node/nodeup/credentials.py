"""Certificates and kubeconfigs on a node's disk."""

import json
import ssl
from datetime import timedelta

from ...common.contract import paths
from ...common.kube import kubeconfig_entries
from ...common.pki.certificates import time_left
from .host import Host

RENEW_WITHIN = timedelta(days=90)
# What the worker role gives a machine with no cloud identity.
JOIN = f"{paths.PKI}/join"


def node_certificate(name: str) -> str:
    """Return the stem of a certificate and its key: their path without `.crt` and `.key`."""
    return f"{paths.PKI}/{name}"


def pair(stem: str) -> tuple[str, str]:
    return f"{stem}.crt", f"{stem}.key"


def is_current(host: Host, stem: str, inputs: object) -> bool:
    # The report tells of a pair that is lost, whichever run has written it.
    host.written.update(pair(stem))
    whole = host.is_done(_step(stem), inputs) and is_pair(host, stem)
    return whole and time_left(host.read(pair(stem)[0])) > RENEW_WITHIN


def is_pair(host: Host, stem: str) -> bool:
    """Tell whether both files can be read, and the key is the certificate's."""
    certificate, key = (host.path(file) for file in pair(stem))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, key)
    except OSError:
        return False
    return True


def write_pair(host: Host, stem: str, certificate: bytes, key: bytes, inputs: object) -> None:
    # Cut off between the two files, the pair must not look complete.
    host.mark_done(_step(stem), None)
    host.write(pair(stem)[1], key, 0o600)
    host.write(pair(stem)[0], certificate)
    host.mark_done(_step(stem), inputs)


def write_kubeconfig(host: Host, component: str, server: str, stem: str) -> tuple[str, ...]:
    """Write a component's kubeconfig, and return the files that the component reads through it."""
    certificate, key = pair(stem)
    cluster = {"server": server, "certificate-authority": paths.CA}
    config = kubeconfig_entries("local", cluster, {"client-certificate": certificate, "client-key": key})
    host.write(paths.kubeconfig(component), json.dumps(config, indent=2) + "\n", 0o600)
    return paths.kubeconfig(component), certificate, paths.CA


def _step(stem: str) -> str:
    return stem.strip("/").replace("/", "-")
