"""What a stand-in writes to the API, as a kubelet and nodeup would."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from ipaddress import IPv4Address

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.node_config import NodeConfig
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import ANNOTATION, report_of_files
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Object

LEASE_SECONDS = 40
PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
POD_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready")


def _now(fraction: str = "") -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S{fraction}Z}"


def node_conditions() -> list[Object]:
    times = {"lastHeartbeatTime": _now(), "lastTransitionTime": _now()}
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "message": "kubelet is posting ready status"}
    calm = [{"type": kind, "status": "False", "reason": f"KubeletHasNo{kind}", "message": ""} for kind in PRESSURES]
    return [condition | times for condition in (*calm, ready)]


def annotations(kube_env: bytes) -> Object:
    report = report_of_files(kube_env, kube_env, b'{"state": "done"}', in_service=True)
    return {ANNOTATION: replace(report, published_at=int(time.time())).text()}


def node(instance: Object, kube_env: bytes, config: NodeConfig) -> Object:
    name, kubelet = instance["id"], config["Kubelet"]
    room = {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "100Gi", "pods": kubelet["flags"].get("max-pods", "110")}
    addresses = {"InternalIP": instance["private_address"], "Hostname": name}
    return {
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
            "annotations": annotations(kube_env),
        },
        "spec": {"providerID": f"aws:///{instance['zone']}/{name}", "taints": kubelet["config"]["registerWithTaints"]},
        "status": {
            "capacity": room,
            "allocatable": room,
            "conditions": node_conditions(),
            "addresses": [{"type": kind, "address": address} for kind, address in addresses.items()],
            "nodeInfo": {
                "kubeletVersion": f"v{config['KubernetesVersion']}",
                "operatingSystem": "linux",
                "architecture": "amd64",
            },
        },
    }


def lease(name: str, node_uid: str, seconds: int = LEASE_SECONDS) -> Object:
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node_uid}
    spec = {"holderIdentity": name, "leaseDurationSeconds": seconds, "renewTime": _now(".%f")}
    metadata = {"name": name, "ownerReferences": [owner]}
    return {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}


def running_pod(pod: Object, host_address: str, address: IPv4Address) -> Object:
    """Return the patch that says that all its containers run."""
    uid = pod["metadata"]["uid"]
    containers = [
        {
            "name": container["name"],
            "image": container["image"],
            "containerID": f"containerd://{uid}-{container['name']}",
            "ready": True,
            "started": True,
            "state": {"running": {"startedAt": _now()}},
        }
        for container in pod["spec"]["containers"]
    ]
    status = {
        "phase": "Running",
        "startTime": pod["status"].get("startTime") or _now(),
        "hostIP": host_address,
        "podIP": pod["status"].get("podIP") or (host_address if pod["spec"].get("hostNetwork") else str(address)),
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": _now()} for kind in POD_CONDITIONS],
        "containerStatuses": containers,
    }
    return {"metadata": {"uid": uid}, "status": status}
