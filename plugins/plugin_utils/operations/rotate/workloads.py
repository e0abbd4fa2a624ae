"""What a rotation must do inside the cluster: pods hold the CA that they started with, and some Secrets a token."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ....module_utils.common.kube import Kube, Object, is_ready
from ...access.drain import evict, wait_on_api
from ...core.waiting import Say

ROOT_CA = "kube-root-ca.crt"
TOKEN_TYPE = "kubernetes.io/service-account-token"
# Of different owners: one owner loses one pod at a time.
AT_ONCE = 10


def name_of(resource: Object) -> str:
    return f"{resource['metadata']['namespace']}/{resource['metadata']['name']}"


def restart_pods(clients: Sequence[Kube], ca_bundle: str, seconds: int, say: Say) -> list[str]:
    """Evict each pod that has the cluster's CA, and return those that nothing would make anew."""
    pods: list[Object] = []

    def unpublished(kube: Kube) -> list[str]:
        copies = kube.items("/api/v1/configmaps", f"metadata.name={ROOT_CA}")
        stale = [f"{name_of(one)} is old" for one in copies if one.get("data", {}).get("ca.crt") != ca_bundle]
        pods[:] = [] if stale else filter(_holds_the_ca, kube.items("/api/v1/pods"))
        return stale

    wait_on_api("the new CA in every namespace", clients, unpublished, seconds, say)
    due = [pod for pod in pods if _owner(pod)]
    say(f"Restarting {len(due)} pods, so that they trust the new CA")
    while due:
        wave = list({_owner(pod): pod for pod in due}.values())[:AT_ONCE]
        _restart(clients, wave, seconds, say)
        gone = {pod["metadata"]["uid"] for pod in wave}
        due = [pod for pod in due if pod["metadata"]["uid"] not in gone]
    return [name_of(pod) for pod in pods if not _owner(pod)]


def _holds_the_ca(pod: Object) -> bool:
    volumes = pod["spec"].get("volumes", [])
    sources = [*volumes, *(source for one in volumes for source in one.get("projected", {}).get("sources", []))]
    mounts_it = any(source.get("configMap", {}).get("name") == ROOT_CA for source in sources)
    is_leaving = pod["status"].get("phase") in ("Succeeded", "Failed") or "deletionTimestamp" in pod["metadata"]
    return mounts_it and bool(pod["spec"].get("nodeName")) and not is_leaving


def _owner(pod: Object) -> str:
    """A Job would count an eviction as a failure, and ends by itself."""
    owners = pod["metadata"].get("ownerReferences", [])
    return next((str(one["uid"]) for one in owners if one.get("controller") and one["kind"] != "Job"), "")


def _restart(clients: Sequence[Kube], wave: list[Object], seconds: int, say: Say) -> None:
    ready_before: dict[str, int] = {}
    # Just after a pod has gone, its owner may not have made the next, and looks as if it were scaled down.
    looks_well: list[bool] = []

    def outstanding(kube: Kube) -> list[str]:
        namespaces = {pod["metadata"]["namespace"] for pod in wave}
        pods = {p["metadata"]["uid"]: p for n in namespaces for p in kube.items(f"/api/v1/namespaces/{n}/pods")}
        ready = Counter(_owner(pod) for pod in pods.values() if is_ready(pod))
        owned = Counter(map(_owner, pods.values()))
        problems = []
        for pod in wave:
            owner = _owner(pod)
            wanted = ready_before.setdefault(owner, ready[owner])
            if present := pods.get(pod["metadata"]["uid"]):
                problems.append(evict(kube, present))
            # Its owner may have been scaled down meanwhile.
            elif ready[owner] < min(wanted, owned[owner]):
                problems.append(f"the successor of pod {name_of(pod)} is not ready")
        looks_well.append(not any(problems))
        return list(filter(None, problems)) or ([] if looks_well[-2:] == [True, True] else ["they have just gone"])

    wait_on_api("pods to restart", clients, outstanding, seconds, say)


def token_secrets(kube: Kube) -> list[Object]:
    return list(kube.items("/api/v1/secrets", f"type={TOKEN_TYPE}"))


def reissue_tokens(kube: Kube) -> list[str]:
    """The controller manager fills in a token that is missing."""
    secrets = token_secrets(kube)
    for secret in secrets:
        namespace = secret["metadata"]["namespace"]
        name = secret["metadata"]["name"]
        kube.patch(f"/api/v1/namespaces/{namespace}/secrets/{name}", {"data": {"token": None}})
    return list(map(name_of, secrets))
