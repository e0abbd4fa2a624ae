"""Workers that are to go are tainted, so that an evicted pod goes to a node that will stay."""

from collections.abc import Collection

from ....module_utils.common.kube import Kube, Object
from ...access.drain import NODES

SCHEDULED = {"key": "kops.k8s.io/scheduled-for-update", "effect": "PreferNoSchedule"}


def is_marked(node: Object) -> bool:
    return SCHEDULED in node["spec"].get("taints", [])


def mark(names: list[str], leaving: Collection[str], kube: Kube) -> None:
    for node in filter(None, (kube.get(f"{NODES}/{name}") for name in names)):
        name = node["metadata"]["name"]
        taints = [taint for taint in node["spec"].get("taints", []) if taint != SCHEDULED]
        if name in leaving:
            taints.append(SCHEDULED)
        change = {"metadata": {"resourceVersion": node["metadata"]["resourceVersion"]}, "spec": {"taints": taints}}
        kube.patch(f"{NODES}/{name}", change)
