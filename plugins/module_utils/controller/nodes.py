"""Keep Node objects in step with their instances: labels, pod routes, and removal when the instance is gone."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass
from http import HTTPStatus

from .. import tags
from ..errors import SlipwayError
from ..instance.ec2 import Ec2, Instance
from ..kube import Kube, KubeError, Object, condition, is_ready
from .groups import Groups
from .routes import PodRoutes

log = logging.getLogger(__name__)

NODES = "/api/v1/nodes"
RESYNC_SECONDS = 30
RETRY_SECONDS = (1.0, 15.0)


@dataclass(frozen=True)
class NodeKeeper:
    cluster: str
    region: str
    kube: Kube
    ec2: Ec2
    groups: Groups
    routes: PodRoutes | None

    def run_forever(self) -> None:
        pause, longest = RETRY_SECONDS
        while True:
            try:
                nodes, version = self.kube.list(NODES)
                self.reconcile(nodes)
                self._wait_for_change(nodes, version)
                pause = RETRY_SECONDS[0]
            except SlipwayError as error:
                log.warning("nodes: %s", error)
                time.sleep(pause)
                pause = min(pause * 1.5, longest)

    def reconcile(self, nodes: list[Object]) -> None:
        instances = {found.id: found for found in self.ec2.instances(f"tag:{tags.CLUSTER}", [self.cluster])}
        running: dict[str, Object] = {}
        for node in nodes:
            # The name, unlike the provider id, is one that a kubelet cannot choose.
            name = node["metadata"]["name"]
            instance = instances.get(name)
            if instance is None or instance.state in ("shutting-down", "terminated"):
                self._remove_if_gone(node, instance)
            elif instance.state == "running":
                running[name] = node
                self._label(node, instance)
        if self.routes is not None:
            wanted = {node["spec"]["podCIDR"]: name for name, node in running.items() if "podCIDR" in node["spec"]}
            problems = self.routes.reconcile(wanted, instances)
            for name in wanted.values():
                self._report_network(running[name], problems.get(name))

    def _wait_for_change(self, nodes: list[Object], version: str) -> None:
        known = {_outline(node) for node in nodes}
        for event in self.kube.watch(NODES, version, RESYNC_SECONDS):
            if event["type"] != "MODIFIED" or _outline(event["object"]) not in known:
                return

    def _remove_if_gone(self, node: Object, instance: Instance | None) -> None:
        name = node["metadata"]["name"]
        if instance is None:
            # EC2 may not show a new instance yet, and someone may have removed a living one's tag.
            if is_ready(node) or not name.startswith("i-") or self.ec2.instances("instance-id", [name]):
                return
        elif instance.state != "terminated":
            return
        try:
            self.kube.send("DELETE", f"{NODES}/{name}")
            log.info("removed node %s, whose instance is gone", name)
        except KubeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def _label(self, node: Object, instance: Instance) -> None:
        group = self.groups.get(instance.tags.get(tags.GROUP, ""))
        labels = {
            "topology.kubernetes.io/region": self.region,
            "topology.kubernetes.io/zone": instance.zone,
            "node.kubernetes.io/instance-type": instance.machine_type,
            **(group.labels if group else {}),
        }
        if not labels.items() <= node["metadata"].get("labels", {}).items():
            self.kube.patch(f"{NODES}/{instance.id}", {"metadata": {"labels": labels}})

    def _report_network(self, node: Object, problem: str | None) -> None:
        state = {
            "type": "NetworkUnavailable",
            "status": "True" if problem else "False",
            "reason": "NoRouteCreated" if problem else "RouteCreated",
            "message": problem or "The node's pod range is routed",
        }
        current = condition(node, state["type"])
        # One failed call must not take a node that was routed out of scheduling; the log has it.
        if problem:
            log.warning("routes to %s: %s", node["metadata"]["name"], problem)
        if current.get("status") not in ("False", state["status"]):
            state["lastTransitionTime"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            self.kube.patch(f"{NODES}/{node['metadata']['name']}/status", {"status": {"conditions": [state]}})


def _outline(node: Object) -> tuple[str, str | None, bool]:
    return node["metadata"]["name"], node["spec"].get("podCIDR"), is_ready(node)
