"""The process that plays every worker: python -m support.fleet.stand_ins LAB_DIR BOOT EVICTION LEASE.

Those are seconds. Each line of its input has a new BOOT and a new EVICTION.
"""

import gzip
import json
import logging
import os
import random
import re
import sys
import threading
import time
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from http import HTTPStatus
from ipaddress import IPv4Network
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.node_config import NodeConfig
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import (
    REPUBLISH_SECONDS,
    parse_kube_env,
    parse_node_config,
)
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import KubeError, Object, has_ended, is_ready
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.kept_open import KeptOpen
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from slipway_lab.dataplane.read.aws import Aws
from slipway_lab.dataplane.read.network import read_user_data

from support.fleet import objects
from support.fleet.agenda import Agenda
from support.fleet.feeds import NODES, PODS, cloud_of, follow_cloud, follow_objects, kube_of
from support.fleet.manifest import BUCKET, CLUSTER
from support.fleet.ssh import Door

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
KUBE_ENV = re.compile(rf"^cat >{paths.KUBE_ENV} <<'(\w+)'\n(.*?)^\1$".encode(), re.MULTILINE | re.DOTALL)


@dataclass
class Times:
    boot: float
    eviction: float
    lease: float

    @property
    def renewal(self) -> float:
        """Half as often as a kubelet, since the control plane shares two cores with what is being measured."""
        return self.lease / 2


@dataclass
class Worker:
    instance: Object
    # Empty until the controller manager has given its Node one.
    pod_range: str = ""
    pods_started: int = 0


@contextmanager
def unless_gone_or_done() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            raise


class StandIns:
    def __init__(self, home: Path, times: Times) -> None:
        self._times = times
        self._cloud, self._kube, self._door = cloud_of(home), kube_of(home, KeptOpen), Door(home)
        self._aws = Aws(self._cloud.endpoint, self._cloud.get("ready")["region"])
        # A boto3 session cannot make clients in several threads at once.
        self._s3 = self._aws.client("s3")
        self._aws.client("ec2")
        self._config = cache(self._read_config)
        self._agenda = Agenda()
        self._workers: dict[str, Worker] = {}
        # By uid: the pods as they are now, and those whose end has begun.
        self._pods: dict[str, Object] = {}
        self._ending: set[str] = set()

    def run_forever(self) -> None:
        never = threading.Event()
        for follow in (
            partial(follow_cloud, self._cloud, self._note_instances),
            partial(follow_objects, self._kube, NODES, self._note_node),
            partial(follow_objects, self._kube, PODS, self._note_pod),
        ):
            threading.Thread(target=follow, args=(never,), daemon=True).start()
        self._agenda.run_forever()

    def _later(self, name: str, act: Callable[[Worker], object], seconds: float = 0) -> None:
        """Have a worker do something, if it is a stand-in and its instance still runs then."""
        worker = self._workers.get(name)

        def attempt() -> None:
            if self._workers.get(name) is worker:
                act(worker)

        if worker:
            self._agenda.add(attempt, seconds)

    def _note_instances(self, instances: dict[str, Object]) -> None:
        running = {name: instance for name, instance in instances.items() if instance["running"]}
        for name in self._workers.keys() - running.keys():
            del self._workers[name]
        for name in running.keys() - self._workers.keys():
            instance = running[name]
            self._workers[name] = Worker(instance)
            self._door.close_to(instance["private_address"], instance["public_address"])
            self._later(name, self._boot, instance["launched"] + self._times.boot - time.time())

    def _boot(self, worker: Worker) -> None:
        name = worker.instance["id"]
        user_data = read_user_data(self._aws, name)
        kube_env = KUBE_ENV.search(gzip.decompress(user_data) if user_data.startswith(b"\x1f\x8b") else user_data)[2]
        node = objects.node(worker.instance, kube_env, self._config(kube_env))
        self._cloud.send("PUT", f"stand-ins/{name}/booted", _console())
        with unless_gone_or_done():
            self._kube.send("POST", NODES, node)
        uid = json.loads(self._kube.send("GET", f"{NODES}/{name}"))["metadata"]["uid"]
        # Those that boot together must not renew together.
        self._renew(uid, worker, random.uniform(0, self._times.renewal))
        self._later(name, partial(self._report, kube_env), random.uniform(0.5, 1) * REPUBLISH_SECONDS)

    @unless_gone_or_done()
    def _report(self, kube_env: bytes, worker: Worker) -> None:
        name = worker.instance["id"]
        self._kube.patch(f"{NODES}/{name}", {"metadata": {"annotations": objects.annotations(kube_env)}})
        self._later(name, partial(self._report, kube_env), REPUBLISH_SECONDS)

    def _read_config(self, kube_env: bytes) -> NodeConfig:
        """Return what the bootstrap controller would. A worker whose config is not in the store never joins."""
        boot = parse_kube_env(kube_env)
        path = layout.node_config("node", boot["InstanceGroupName"], b64decode(boot["NodeupConfigHash"]).hex())
        return parse_node_config(self._s3.get_object(Bucket=BUCKET, Key=f"{CLUSTER}/{path}")["Body"].read())

    def _renew(self, node_uid: str, worker: Worker, next_in: float | None = None) -> None:
        """This fails, and is tried again, until a new API server has made the leases' namespace."""
        name = worker.instance["id"]
        path = f"{LEASES}/{name}?fieldManager=kubelet&force=true"
        lease = objects.lease(name, node_uid, int(self._times.lease))
        self._kube.send("PATCH", path, lease, "application/apply-patch+yaml")
        self._later(name, partial(self._renew, node_uid), next_in or self._times.renewal)

    def _note_node(self, _: str, node: Object | None) -> None:
        name = node and node["metadata"]["name"]
        if worker := self._workers.get(name):
            worker.pod_range = node["spec"].get("podCIDR", "")
            if not is_ready(node):
                self._later(name, self._post_status)

    @unless_gone_or_done()
    def _post_status(self, worker: Worker) -> None:
        change = {"status": {"conditions": objects.node_conditions()}}
        self._kube.patch(f"{NODES}/{worker.instance['id']}/status", change)

    def _note_pod(self, uid: str, pod: Object | None) -> None:
        if pod is None:
            self._pods.pop(uid, None)
            self._ending.discard(uid)
            return
        self._pods[uid] = pod
        name, grace = pod["spec"].get("nodeName"), pod["metadata"].get("deletionGracePeriodSeconds")
        if grace is None:
            self._later(name, partial(self._start_pod, uid))
        elif uid not in self._ending:
            self._ending.add(uid)
            self._later(name, lambda _: self._end_pod(pod), min(grace, self._times.eviction))

    @unless_gone_or_done()
    def _start_pod(self, uid: str, worker: Worker) -> None:
        pod = self._pods.get(uid)
        if pod is None or uid in self._ending or is_ready(pod) or has_ended(pod):
            return
        if not worker.pod_range:
            self._later(worker.instance["id"], partial(self._start_pod, uid), 0.2)
            return
        worker.pods_started += 1
        network = IPv4Network(worker.pod_range)
        address = network[1 + worker.pods_started % (network.num_addresses - 2)]
        self._kube.patch(f"{_path(pod)}/status", objects.running_pod(pod, worker.instance["private_address"], address))

    @unless_gone_or_done()
    def _end_pod(self, pod: Object) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self._kube.send("DELETE", _path(pod), options)


def _path(pod: Object) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def _console() -> bytes:
    key = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return b"-----BEGIN SSH HOST KEY KEYS-----\n%s\n-----END SSH HOST KEY KEYS-----\n" % key


def _follow_parent(times: Times) -> None:
    for line in sys.stdin:
        times.boot, times.eviction = map(float, line.split())
    os._exit(0)


def main() -> None:
    home, times = Path(sys.argv[1]), Times(*map(float, sys.argv[2:]))
    logging.basicConfig(format="%(asctime)s %(message)s")
    threading.Thread(target=_follow_parent, args=(times,), daemon=True).start()
    # site.yml writes it before it waits for the workers.
    while not (home / "kubeconfig").exists():
        time.sleep(0.2)
    StandIns(home, times).run_forever()


if __name__ == "__main__":
    main()
