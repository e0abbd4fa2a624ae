"""Try a running cluster as its users would, in a namespace that is removed afterwards."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.kube import Kube, Object, has_ended, is_ready
from ...access.drain import ask_any
from ...access.live_cluster import LiveCluster
from ...core.waiting import wait_for
from ...model.assets import SMOKE_IMAGE, mirrored_image
from . import objects

PASSED = "passed"
SKIPPED = "skipped"
FAILED = "failed"
ZONE = "topology.kubernetes.io/zone"
CLOUD_CONTROLLER_LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
FEWEST_NODES = 2
# The most waits that one run makes, each of which may take slipway_timeout.
WAITS = 10


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: str
    detail: str


class SkippedError(Exception):
    pass


class Smoke:
    def __init__(self, live: LiveCluster) -> None:
        self._live = live
        clients = live.admin.clients(timedelta(seconds=live.timeout * WAITS, minutes=10))
        try:
            self._kube = ask_any(clients, _if_answering)
        except SlipwayError as error:
            raise SlipwayError(f"There is {error}. Run validate.yml.") from None
        self._network = live.cluster.network
        self._image = live.settings.smoke_image or mirrored_image(live.cluster.software, SMOKE_IMAGE)
        self._patience = min(60, live.timeout)
        self._namespace = ""
        self._servers: list[Object] = []

    def run(self) -> Iterator[Outcome]:
        checks: dict[str, Callable[[], str]] = {
            "pod network": self._pod_network,
            "cluster DNS": self._dns,
            "LoadBalancer Service": self._load_balancer,
            "volume claim": self._volume,
        }
        self._namespace = self._post("/api/v1/namespaces", objects.NAMESPACE)["metadata"]["name"]
        try:
            first = _outcome("pods", self._pods)
            yield first
            for name, check in checks.items():
                runs = first.verdict == PASSED
                yield _outcome(name, check) if runs else Outcome(name, SKIPPED, "it needs pods that run")
        finally:
            self._kube.send("DELETE", f"/api/v1/namespaces/{self._namespace}")
        yield from self._leftovers()

    def _pods(self) -> str:
        nodes: list[Object] = []

        def lacking() -> list[str]:
            nodes.extend(chosen_nodes(list(self._kube.items("/api/v1/nodes"))))
            return [] if nodes else ["no node is Ready and free of taints"]

        self._wait("a node", lacking)
        names = [self._create("pods", objects.server(n, node, self._image)) for n, node in enumerate(nodes)]
        self._wait("the pods", lambda: [why for name in names if (why := self._why_not(name, is_ready))])
        self._servers = [self._get("pods", name) for name in names]
        zones = sorted({_zone(node) or "no zone" for node in nodes})
        return f"{self._image} runs on {len(nodes)} of the nodes, in {', '.join(zones)}"

    def _pod_network(self) -> str:
        answers = {objects.url(pod["status"]["podIP"], objects.PORT): pod["metadata"]["name"] for pod in self._servers}
        script = objects.fetching(answers, self._patience)
        self._complete({f"from-{n}": (script, pod["spec"]["nodeName"]) for n, pod in enumerate(self._servers)})
        return "pods on each of these nodes reach those on every other" if len(answers) > 1 else "on the only node"

    def _dns(self) -> str:
        host = f"{self._create('services', objects.service())}.{self._namespace}.svc.{self._network.dns_domain}"
        script = objects.fetching({f"http://{host}": objects.SERVER}, self._patience)
        self._complete({f"dns-{n}": (script, pod["spec"]["nodeName"]) for n, pod in enumerate(self._servers)})
        return f"{host} resolves, and the Service answers"

    def _load_balancer(self) -> str:
        if self._kube.get(CLOUD_CONTROLLER_LEASE) is None:
            raise SkippedError("the cluster has no cloud controller manager")
        public = all(subnet.public for subnet in self._network.subnets)
        name = self._create("services", objects.load_balancer(public=public))

        def addresses() -> list[str]:
            entries = self._get("services", name).get("status", {}).get("loadBalancer", {}).get("ingress", [])
            return [entry.get("hostname") or entry["ip"] for entry in entries]

        self._wait("the balancer", lambda: [] if addresses() else [f"it has no address{self._warning(name)}"])
        address = addresses()[0]
        # A new balancer's name and health checks take minutes.
        script = objects.fetching({objects.url(address, 80): objects.SERVER}, self._live.timeout)
        self._complete({"balanced": (script, "")})
        return f"{address} answers"

    def _volume(self) -> str:
        classes = self._kube.items("/apis/storage.k8s.io/v1/storageclasses")
        if not any(item["metadata"].get("annotations", {}).get(DEFAULT_CLASS) == "true" for item in classes):
            raise SkippedError("the cluster has no default StorageClass")
        claim = self._create("persistentvolumeclaims", objects.CLAIM)
        self._complete({"writer": (objects.WRITING, "")}, claim)
        self._complete({"reader": (objects.READING, "")}, claim)
        return f"one pod read what another wrote to {self._get('persistentvolumeclaims', claim)['spec']['volumeName']}"

    def _leftovers(self) -> Iterator[Outcome]:
        """Wait for the namespace to go: a balancer or a volume that stays would cost money unnoticed."""
        path = f"/api/v1/namespaces/{self._namespace}"
        stays = [f"the namespace {self._namespace} stays"]
        try:
            self._wait("the clean-up", lambda: stays if self._kube.get(path) else [])
        except SlipwayError as error:
            yield Outcome("clean-up", FAILED, str(error))

    def _complete(self, scripts: dict[str, tuple[str, str]], claim: str = "") -> None:
        """Run each script, on its node if it names one, and raise with the log of any that fails."""
        for name, (script, node) in scripts.items():
            self._create("pods", objects.client(name, script, node, self._image, claim))
        self._wait("the test", lambda: [why for n in scripts if (why := self._why_not(n, has_ended))], objects.GRACE)
        pods = {name: self._get("pods", name) for name in scripts}
        failures = [
            f"on {pod['spec']['nodeName']}: {_last_words(pod)}"
            for pod in pods.values()
            if pod["status"]["phase"] != "Succeeded"
        ]
        if failures:
            raise SlipwayError("; ".join(failures))

    def _why_not(self, name: str, is_done: Callable[[Object], bool]) -> str:
        pod = self._get("pods", name)
        return "" if is_done(pod) else f"the pod {name} is {pod['status'].get('phase')}{self._warning(name)}"

    def _warning(self, name: str) -> str:
        events = [e for e in self._kube.items(self._path("events")) if e["involvedObject"].get("name") == name]
        # The longest says why; the rest only say that it is tried again.
        said = max((event.get("message", "") for event in events if event["type"] == "Warning"), key=len, default="")
        return f" ({said})" if said else ""

    def _wait(self, goal: str, outstanding: Callable[[], list[str]], grace: int = 0) -> None:
        wait_for(goal, outstanding, self._live.timeout + grace, self._live.say)

    def _path(self, kind: str) -> str:
        return f"/api/v1/namespaces/{self._namespace}/{kind}"

    def _get(self, kind: str, name: str) -> Object:
        return dict(json.loads(self._kube.send("GET", f"{self._path(kind)}/{name}")))

    def _post(self, path: str, body: Object) -> Object:
        return dict(json.loads(self._kube.send("POST", path, body)))

    def _create(self, kind: str, body: Object) -> str:
        if kind == "pods":
            account = f"{self._path('serviceaccounts')}/default"
            self._wait("the namespace", lambda: [] if self._kube.get(account) else ["it has no service account"])
        return str(self._post(self._path(kind), body)["metadata"]["name"])


def _if_answering(kube: Kube) -> Kube:
    kube.get("/version")
    return kube


def chosen_nodes(nodes: list[Object]) -> list[Object]:
    """Return one node in each zone, and at least two if there are that many."""
    usable = [
        node
        for node in nodes
        if is_ready(node) and all(taint["effect"] == "PreferNoSchedule" for taint in node["spec"].get("taints", []))
    ]
    chosen = list({_zone(node): node for node in usable}.values())
    return chosen + [node for node in usable if node not in chosen][: max(FEWEST_NODES - len(chosen), 0)]


def _zone(node: Object) -> str:
    return str(node["metadata"].get("labels", {}).get(ZONE, ""))


def _last_words(pod: Object) -> str:
    ended = (container["state"].get("terminated", {}) for container in pod["status"].get("containerStatuses", []))
    return " ".join(next((state.get("message", "") for state in ended), pod["status"].get("message", "")).split())


def _outcome(name: str, check: Callable[[], str]) -> Outcome:
    try:
        return Outcome(name, PASSED, check())
    except SkippedError as reason:
        return Outcome(name, SKIPPED, str(reason))
    except SlipwayError as error:
        return Outcome(name, FAILED, str(error))
