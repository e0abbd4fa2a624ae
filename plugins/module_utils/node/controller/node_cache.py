"""The cluster's Node objects, kept up to date by a watch, with only what the controller needs of each."""

from __future__ import annotations

import logging
import sys
import threading
import time
from dataclasses import dataclass

from ...common.errors import SlipwayError
from ...common.kube import Kube, Object, condition, is_ready

log = logging.getLogger(__name__)

NODES = "/api/v1/nodes"
NETWORK_CONDITION = "NetworkUnavailable"
WATCH_SECONDS = 240
RETRY_SECONDS = 2
# A new Node gets its pod range a moment later. One view of both saves a round, and the pause after it.
SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class NodeOutline:
    labels: dict[str, str]
    pod_cidr: str
    ready: bool
    # "True", "False", or empty while nobody has said.
    network_unavailable: str
    provider_id: str
    cores: int
    # Whether a pod with no tolerations may be scheduled there.
    takes_pods: bool


class NodeCache:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._nodes: dict[str, NodeOutline] | None = None
        self._changed = threading.Event()

    def next_view(self, seconds: float) -> dict[str, NodeOutline] | None:
        """Wait that long for a change. Return None while the API server cannot be heard."""
        if self._changed.wait(seconds):
            time.sleep(SETTLE_SECONDS)
        self._changed.clear()
        return self.view()

    def view(self) -> dict[str, NodeOutline] | None:
        nodes = self._nodes
        return None if nodes is None else nodes.copy()

    def follow_forever(self) -> None:
        while True:
            try:
                self._follow()
            except SlipwayError as error:
                log.warning("cannot watch nodes: %s", error)
                self._nodes = None
                time.sleep(RETRY_SECONDS)

    def _follow(self) -> None:
        """Return when the API server no longer remembers where the watch was."""
        nodes = {}
        version = ""
        for page in self._kube.pages(NODES):
            nodes.update({node["metadata"]["name"]: _outline(node) for node in page["items"] or []})
            version = page["metadata"]["resourceVersion"]
        self._nodes = nodes
        self._changed.set()
        while True:
            for event in self._kube.watch(NODES, version, WATCH_SECONDS):
                if event["type"] == "ERROR":
                    return
                metadata = event["object"]["metadata"]
                version = metadata["resourceVersion"]
                if event["type"] == "DELETED":
                    nodes.pop(metadata["name"], None)
                    self._changed.set()
                elif event["type"] != "BOOKMARK" and (now := _outline(event["object"])) != nodes.get(metadata["name"]):
                    nodes[metadata["name"]] = now
                    self._changed.set()


def _outline(node: Object) -> NodeOutline:
    # Thousands of nodes have much the same labels.
    labels = {sys.intern(key): sys.intern(value) for key, value in node["metadata"].get("labels", {}).items()}
    network = condition(node, NETWORK_CONDITION).get("status", "")
    spec = node.get("spec", {})
    ready = is_ready(node)
    cpu = node.get("status", {}).get("capacity", {}).get("cpu", "")
    is_tainted = any(taint["effect"] != "PreferNoSchedule" for taint in spec.get("taints") or [])
    return NodeOutline(
        labels=labels,
        pod_cidr=spec.get("podCIDR", ""),
        ready=ready,
        network_unavailable=network,
        provider_id=spec.get("providerID", ""),
        cores=int(cpu) if cpu.isdigit() else 0,
        takes_pods=ready and not is_tainted and not spec.get("unschedulable"),
    )
