"""What a rotation must do inside the cluster: pods hold the CA that they started with, and some Secrets a token."""

from collections import Counter
from collections.abc import Sequence

from ....module_utils.common.kube import Kube, Object, has_ended, is_ready
from ...access.drain import ask_any, evict, wait_on_api
from ...core.waiting import Say
from ...core.wording import abridged
from .stages import DISTRUST, SWITCH, TRUST

ROOT_CA = "kube-root-ca.crt"
TOKEN_TYPE = "kubernetes.io/service-account-token"
# Of different owners: one owner loses one pod at a time.
AT_ONCE = 10


def name_of(resource: Object) -> str:
    return f"{resource['metadata']['namespace']}/{resource['metadata']['name']}"


def settle_workloads(clients: Sequence[Kube], stage: str, ca_bundle: str, seconds: int, say: Say) -> str:
    """Do the stage's work on pods and Secrets. Return what the user must still do, if anything."""
    if stage == TRUST and (kept := restart_pods(clients, ca_bundle, seconds, say)):
        return f"Nothing would make the pods {abridged(kept)} anew. If they call the API, restart them before switch."
    if stage == SWITCH and (secrets := [name_of(secret) for secret in ask_any(clients, token_secrets)]):
        return f"The tokens in the Secrets {abridged(secrets)} stop working in distrust, which then replaces them."
    if stage == DISTRUST and (secrets := ask_any(clients, reissue_tokens)):
        return f"The Secrets {abridged(secrets)} have new tokens. Give those to whatever holds a copy of the old."
    return ""


def restart_pods(clients: Sequence[Kube], ca_bundle: str, seconds: int, say: Say) -> list[str]:
    """Evict each pod that has the cluster's CA, and return those that nothing would make anew."""
    pods: list[Object] = []

    def unpublished(kube: Kube) -> list[str]:
        copies = kube.items("/api/v1/configmaps", f"metadata.name={ROOT_CA}")
        stale = [f"{name_of(copy)} is old" for copy in copies if copy.get("data", {}).get("ca.crt") != ca_bundle]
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
    sources = [*volumes, *(source for volume in volumes for source in volume.get("projected", {}).get("sources", []))]
    mounts_it = any(source.get("configMap", {}).get("name") == ROOT_CA for source in sources)
    is_leaving = has_ended(pod) or "deletionTimestamp" in pod["metadata"]
    return mounts_it and bool(pod["spec"].get("nodeName")) and not is_leaving


def _owner(pod: Object) -> str:
    """Return the uid of the pod's controller, except a Job's, which would count an eviction as a failure."""
    owners = pod["metadata"].get("ownerReferences", [])
    return next((str(owner["uid"]) for owner in owners if owner.get("controller") and owner["kind"] != "Job"), "")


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
        if any(problems):
            return list(filter(None, problems))
        return [] if looks_well[-2:] == [True, True] else ["they have just gone"]

    wait_on_api("pods to restart", clients, outstanding, seconds, say)


def token_secrets(kube: Kube) -> list[Object]:
    return list(kube.items("/api/v1/secrets", f"type={TOKEN_TYPE}"))


def reissue_tokens(kube: Kube) -> list[str]:
    """Clear the token of each service-account Secret, so that the controller manager fills in a new one."""
    secrets = token_secrets(kube)
    for secret in secrets:
        namespace = secret["metadata"]["namespace"]
        name = secret["metadata"]["name"]
        kube.patch(f"/api/v1/namespaces/{namespace}/secrets/{name}", {"data": {"token": None}})
    return list(map(name_of, secrets))
