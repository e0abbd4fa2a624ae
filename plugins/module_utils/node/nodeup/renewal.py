"""A timer runs nodeup every day, and nodeup renews whatever certificate is near its end."""

import logging
from datetime import datetime, timezone

from ...common.contract import paths
from ...common.contract.protocol import EXPIRY_ANNOTATION
from ...common.errors import SlipwayError
from ...common.kube import Kube
from ...common.pki.certificates import time_left
from ...common.pki.node_profiles import KUBELET
from .boot import Node
from .credentials import node_certificate, pair
from .host import Host

log = logging.getLogger(__name__)

API_SECONDS = 5
TIMER = "slipway-nodeup.timer"
# Spread over half a day, so that neither the control-plane nodes nor all workers restart together.
TIMER_TEXT = """\
[Unit]
Description=Renew this node's certificates in time

[Timer]
OnCalendar=daily
RandomizedDelaySec=12h

[Install]
WantedBy=timers.target
"""


def outdate_leaves(host: Host, generation: int) -> None:
    """Make this run replace every certificate. The files stay, since a worker proves itself with its old one."""
    if generation and not host.is_done("leaf-generation", generation):
        # A machine that is only now joining has just got its first.
        if host.path(paths.IN_SERVICE).exists():
            for folder in (paths.PKI, paths.CONTROLLER):
                for mark in host.path(f"{paths.STATE}/done").glob(f"{folder.strip('/').replace('/', '-')}-*"):
                    mark.unlink()
        host.mark_done("leaf-generation", generation)


def report_expiry(node: Node) -> None:
    """Annotate the Node with the first expiry, for validation. A machine that is joining may have no Node yet."""
    host = node.host
    config = node.config
    if not host.path(paths.IN_SERVICE).exists():
        return
    files = [host.path(pair(node_certificate(name))[0]) for name in config["NodeCertificates"]]
    files += [*host.path(paths.PKI).glob("*/*.crt"), *host.path(paths.CONTROLLER).glob("*.crt")]
    left = [time_left(file.read_bytes()) for file in files if file.with_suffix(".key").exists()]
    # One of the manifest's own files may be no certificate at all.
    end = datetime.now(timezone.utc) + min(filter(None, left))
    try:
        annotate_node(node, EXPIRY_ANNOTATION, f"{end:%Y-%m-%dT%H:%M:%SZ}")
    except SlipwayError as error:
        log.info("the Node does not show when its certificates end: %s", error)


def annotate_node(node: Node, key: str, value: str) -> None:
    annotate(node.kube(node_certificate(KUBELET), timeout=API_SECONDS), node.machine.name, key, value)


def annotate(kube: Kube, name: str, key: str, value: str) -> None:
    kube.patch(f"/api/v1/nodes/{name}", {"metadata": {"annotations": {key: value}}})
