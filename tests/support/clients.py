"""Two clients that run through a change: one writes to the API, and one calls a Service that has a budget.

Each makes one call at a time on a new connection, five a second at most, so a call that hangs counts in full.
"""

import json
import tempfile
import threading
import time
from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import count, pairwise
from pathlib import Path

import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Kube, client_tls
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import Server

from support.lab import Lab, eventually

LIMIT_SECONDS = 2
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
ANSWERS = "/run/service-answers"
SERVICE = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: guarded}
spec:
  replicas: 2
  selector: {matchLabels: {app: guarded}}
  template:
    metadata: {labels: {app: guarded}}
    spec:
      terminationGracePeriodSeconds: 5
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: guarded}}}
      containers:
        - name: web
          image: busybox
          command: [sh, -c, 'mkdir /www; hostname >/www/index.html; exec httpd -f -p 8080 -h /www']
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: guarded}
spec:
  selector: {app: guarded}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guarded}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: guarded}}
"""
SERVICE_CALLER = """
import http.client, sys, time
while True:
    try:
        connection = http.client.HTTPConnection(sys.argv[1], timeout=2)
        connection.request("GET", "/")
        if connection.getresponse().status == 200:
            print(time.time(), flush=True)
    except (OSError, http.client.HTTPException):
        pass
    time.sleep(0.2)
"""


def start_service(lab: Lab) -> str:
    """Return its address."""
    lab.kubectl("apply", "--filename=-", text=SERVICE)
    lab.kubectl("rollout", "status", "deployment/guarded", "--timeout=180s", "--request-timeout=0")
    return lab.kubectl("get", "service/guarded", "--output=jsonpath={.spec.clusterIP}")


def admin_client(lab: Lab, timeout: float) -> Kube:
    config = yaml.safe_load((lab.home / "kubeconfig").read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"]))
        tls = client_tls(b64decode(cluster["certificate-authority-data"]).decode(), file.name)
    return Kube(Server(cluster["server"], tls, cluster["tls-server-name"], cluster["proxy-url"], timeout))


@dataclass
class Observed:
    # The times of the answers, between those of the start and the end.
    api: list[float] = field(default_factory=list)
    service: list[float] = field(default_factory=list)
    acknowledged: set[str] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)
    stored: set[str] = field(default_factory=set)

    def assert_unharmed(self) -> None:
        gaps = {"API": long_gaps(self.api), "Service": long_gaps(self.service)}
        print(f"{len(self.acknowledged)} writes; failed: {self.failures}; longest gaps: {gaps}")
        assert len(self.acknowledged) > 10 and self.acknowledged <= self.stored
        assert max(gaps["API"][0], gaps["Service"][0])[0] <= LIMIT_SECONDS, gaps


def long_gaps(times: list[float]) -> list[tuple[float, str]]:
    gaps = [(round(end - start, 2), time.strftime("%H:%M:%S", time.gmtime(start))) for start, end in pairwise(times)]
    return sorted(gaps, reverse=True)[:5]


@contextmanager
def two_clients(lab: Lab, host: str) -> Iterator[Observed]:
    """The Service is called from `host`, which must outlive the change."""
    caller = ["python3", "-c", SERVICE_CALLER, start_service(lab)]
    lab.run("exec", host, "systemd-run", "--unit=caller", f"--property=StandardOutput=truncate:{ANSWERS}", *caller)
    eventually(lambda: lab.sh(host, f"cat {ANSWERS}"), 60)
    seen, over, started = Observed(), threading.Event(), time.time()
    # A rotation rewrites the kubeconfig.
    client_as_of = cache(lambda _: admin_client(lab, LIMIT_SECONDS))

    def write() -> None:
        for number in count():
            if over.wait(0.2):
                return
            name = f"written-{started:.0f}-{number}"
            try:
                client_as_of((lab.home / "kubeconfig").stat().st_mtime_ns).send(
                    "POST", CONFIG_MAPS, {"metadata": {"name": name}}
                )
                seen.acknowledged.add(name)
                seen.api.append(time.time())
            except SlipwayError as error:
                seen.failures.append(f"{time.strftime('%H:%M:%S', time.gmtime())} {str(error)[-120:]}")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield seen
    finally:
        ended = time.time()
        over.set()
        writer.join()
    answers = map(float, lab.sh(host, f"systemctl stop caller; cat {ANSWERS}").split())
    seen.api, seen.service = (
        [started, *(t for t in found if started < t < ended), ended] for found in (seen.api, answers)
    )
    listed = json.loads(admin_client(lab, 60).send("GET", CONFIG_MAPS))["items"]
    seen.stored = {item["metadata"]["name"] for item in listed}
