"""A node can be Ready and start no pod, as with a wrong sandbox image. So each changed node is given one."""

from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, KubeError, Object
from ...model.cluster_objects import NAMESPACE
from ..validate.health import Problem

PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
EVENTS = f"/api/v1/namespaces/{NAMESPACE}/events"
LABEL = "slipway/probe"
# Should the run be killed, the pod ends by itself.
LIFETIME_SECONDS = 600
NOBODY = 65535


class PodProbe:
    def __init__(self, image: str, nodes: Collection[Object]) -> None:
        self._image = image
        self._waiting = {node["metadata"]["name"]: node for node in nodes}
        self._uids: dict[str, str] = {}
        # The nodes that will not start it however long it is waited for.
        self.refusing: set[str] = set()

    def problems(self, kube: Kube) -> list[Problem]:
        found = {name: self._look(kube, name) for name in self._waiting}
        for name in (name for name, problem in found.items() if not problem):
            del self._waiting[name]
            _delete(kube, name)
        return [Problem(name, f"{name} starts no pod: {problem}") for name, problem in found.items() if problem]

    def drop(self, name: str) -> None:
        self._waiting.pop(name, None)

    def clean_up(self, kube: Kube) -> None:
        for name in self._waiting:
            _delete(kube, name)

    def _look(self, kube: Kube, name: str) -> str:
        if name not in self._uids:
            _delete(kube, name)
            try:
                kube.send("POST", PODS, self._pod(name))
            except KubeError as error:
                # A policy of the cluster's that forbids the pod says nothing about the node.
                if error.status < 500:
                    return ""
                raise
        pod = kube.get(f"{PODS}/{_pod_name(name)}")
        if pod is None:
            self._uids.pop(name, None)
            return "the pod has been deleted"
        self._uids[name] = pod["metadata"]["uid"]
        status = pod["status"]
        has_started = any(container.get("containerID") for container in status.get("containerStatuses", []))
        # Nor does a node that is simply full.
        if has_started or status.get("reason", "").startswith("OutOf"):
            return ""
        if status.get("phase") == "Failed":
            self.refusing.add(name)
            return str(status.get("message") or status.get("reason"))
        events = kube.items(EVENTS, f"involvedObject.uid={self._uids[name]},type=Warning")
        return next((str(event["message"])[:400] for event in events), "it is still pending")

    def _pod(self, name: str) -> Object:
        owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": self._waiting[name]["metadata"]["uid"]}
        confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        return {
            "metadata": {"name": _pod_name(name), "labels": {LABEL: ""}, "ownerReferences": [owner]},
            "spec": {
                "nodeName": name,
                "restartPolicy": "Never",
                "activeDeadlineSeconds": LIFETIME_SECONDS,
                "terminationGracePeriodSeconds": 0,
                "automountServiceAccountToken": False,
                # Not those that a kubelet short of memory or disk asks for.
                "tolerations": [{"operator": "Exists", "effect": "NoExecute"}],
                "securityContext": {"runAsNonRoot": True, "runAsUser": NOBODY},
                "containers": [{"name": "pause", "image": self._image, "securityContext": confined}],
            },
        }


def _pod_name(node: str) -> str:
    return f"slipway-probe-{sha256(node.encode()).hexdigest()[:12]}"


def _delete(kube: Kube, node: str) -> None:
    with suppress(SlipwayError):
        kube.send("DELETE", f"{PODS}/{_pod_name(node)}")
