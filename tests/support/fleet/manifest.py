"""The fleet's cluster, and the pods that it holds."""

import copy
from dataclasses import dataclass
from math import ceil

from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Object

from support.fleet.objects import LEASE_SECONDS
from support.planning import EXAMPLES, as_text, documents_of

CLUSTER, BUCKET = "demo.example.com", "example-state"
GROUP_LABEL = "kops.k8s.io/instancegroup"


@dataclass(frozen=True)
class Shape:
    groups: int
    # Each of these is for one group.
    workers: int
    max_surge: int = 1
    max_unavailable: int = 0
    machine_type: str = "t3.medium"
    # A thousand leases of the usual length keep a third of a core busy.
    lease_seconds: int = LEASE_SECONDS

    @property
    def names(self) -> list[str]:
        return [f"nodes-{number}" for number in range(self.groups)]

    @property
    def total(self) -> int:
        return self.groups * self.workers


def manifest(shape: Shape) -> str:
    """Return the example with public subnets and no bastion, so that it has one real host and one route table."""
    cluster, member, model, _ = documents_of(EXAMPLES / "cluster.yaml")
    spec = cluster["spec"]
    spec["subnets"] = [subnet | {"type": "Public"} for subnet in spec["subnets"] if subnet["type"] == "Private"]
    # At the default of 20 calls a second, a large fleet's pods would wait for the controller manager.
    spec["kubeControllerManager"] = {"kubeAPIQPS": 200, "kubeAPIBurst": 400}
    spec["kubeControllerManager"]["nodeMonitorGracePeriod"] = f"{shape.lease_seconds + 10}s"
    model["spec"].update(
        minSize=shape.workers,
        maxSize=shape.workers,
        machineType=shape.machine_type,
        rollingUpdate={"maxSurge": shape.max_surge, "maxUnavailable": shape.max_unavailable},
    )
    groups = [copy.deepcopy(model) | {"metadata": {"name": name}} for name in shape.names]
    return as_text([cluster, member, *groups])


def workloads(shape: Shape) -> list[Object]:
    """Return two pods for each worker: one that must stay in its group, and one that may run anywhere."""
    everywhere = _workload("anywhere", shape.total, ceil(shape.total / 10), {})
    of_groups = [_workload(name, shape.workers, ceil(shape.workers / 4), {GROUP_LABEL: name}) for name in shape.names]
    return [resource for pair in (everywhere, *of_groups) for resource in pair]


def _workload(name: str, replicas: int, may_lack: int, node_selector: dict[str, str]) -> tuple[Object, Object]:
    metadata, selector = {"name": name, "namespace": "default"}, {"matchLabels": {"app": name}}
    pod = {"nodeSelector": node_selector, "containers": [{"name": "app", "image": "busybox"}]}
    # Far above any eviction time, which a grace period cuts short.
    template = {"metadata": {"labels": {"app": name}}, "spec": pod | {"terminationGracePeriodSeconds": 3600}}
    deployment = {"replicas": replicas, "selector": selector, "template": template}
    budget = {"selector": selector, "maxUnavailable": may_lack}
    return (
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": deployment},
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": budget},
    )
