"""The bootstrap controller, as systemd starts it on every control-plane member. It needs nothing to be up to start."""

from __future__ import annotations

import gc
import json
import logging
import os
import ssl
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..egress import Egress
from ..instance.ec2 import Ec2
from ..instance.metadata import Metadata
from ..instance.query import QueryClient
from ..kube import Kube, client_tls
from ..nodeup.boot import open_store
from ..pki.certificates import Authority, load_certificate, load_key
from ..pool import PooledServer
from . import targets
from .bootstrap import Bootstrap
from .connections import Limits
from .groups import Groups
from .hashed_files import HashedFiles
from .identity import AwsVerifier
from .instances import Instances
from .metrics import Metrics
from .node_cache import NodeCache
from .nodes import NodeKeeper
from .routes import PodRoutes
from .server import ControllerServer, server_tls


def main() -> int:
    folder = Path(os.environ["CREDENTIALS_DIRECTORY"])
    config, ca_bundle = json.loads((folder / "config.json").read_text()), (folder / "ca.crt").read_text()
    cluster, region, endpoints = config["cluster"], config["region"], config["endpoints"]

    proxy_for = Egress(**config.get("egress", {})).proxy_for
    metadata, metrics = Metadata(), Metrics()
    store = open_store(config["store"], metadata)
    groups = Groups(store)
    ec2 = Ec2(metadata, region, endpoints["ec2"], proxy_for(endpoints["ec2"]))
    instances = Instances(ec2, metrics)
    client = client_tls(ca_bundle, str(folder / "client.crt"), str(folder / "client.key"))
    kube = Kube(PooledServer(config["api_server"], client))
    machine_groups: dict[str, str] = {}

    # Less patient than its callers, who then hear which endpoint it was.
    sts = PooledServer(endpoints["sts"], ssl.create_default_context(), proxy=proxy_for(endpoints["sts"]), timeout=5)
    bootstrap = Bootstrap(
        verifier=AwsVerifier(cluster, config["partition"], config["account"], sts, instances, groups),
        groups=groups,
        kube=kube,
        files=HashedFiles(store),
        authority=Authority(
            load_certificate((folder / "kubernetes-ca.crt").read_bytes()),
            load_key((folder / "kubernetes-ca.key").read_bytes()),
        ),
        keypair_id=config["keypair_id"],
        allowed_certificates=config["certificates"],
        metrics=metrics,
        machine_groups=machine_groups,
    )
    tls = server_tls(str(folder / "kops-controller.crt"), str(folder / "kops-controller.key"), ca_bundle)
    server = ControllerServer((config["address"], config["port"]), tls, bootstrap, Limits())

    routes = (
        PodRoutes(ec2, config["route_tables"], config["pod_cidr"], config["node_prefix"])
        if config["route_tables"]
        else None
    )
    api_targets = None
    if config["target_groups"]:
        url = config["balancing_endpoint"]
        balancing = QueryClient(metadata, region, url, targets.SERVICE, targets.VERSION, proxy_for(url))
        api_targets = targets.ApiTargets(balancing, config["target_groups"], config["member_addresses"])
    cache = NodeCache(kube)
    keeper = NodeKeeper(cluster, region, kube, instances, groups, machine_groups, routes, api_targets)
    # What is loaded by now lives on, and the collector need not look at it again.
    gc.freeze()
    # Each thread that waits for the interpreter wakes this often, and in a storm there are hundreds.
    sys.setswitchinterval(0.1)
    _run_until_one_ends(server.serve_forever, cache.follow_forever, partial(keeper.run_forever, cache))
    return 1


def _run_until_one_ends(*jobs: Callable[[], None]) -> None:
    """None is meant to end. If one does, systemd starts the whole controller again."""
    ended = threading.Event()

    def run(job: Callable[[], None]) -> None:
        try:
            job()
        except Exception:
            logging.exception("the controller has to start again")
        finally:
            ended.set()

    for job in jobs:
        threading.Thread(target=run, args=(job,), daemon=True).start()
    ended.wait()
