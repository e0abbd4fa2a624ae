"""The controller as members run it, from the zipapp, in a simulated world."""

import json
import os
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import protocol
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki import certificates as pki
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import Server, UnreachableError
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.nodeup import aws_token
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.boot.program import nodeup_program, nodeup_sha256

from integration.node.controller.world import ACCOUNT, CLUSTER, GROUP, REGION, ROLE, Instance, World, serving
from support.lab import eventually

CERTIFICATES = ["kubelet", "kubelet-server", "kube-proxy"]
KEYPAIR_ID = "6982820025135291416230495506"
CONFIG = b"ClusterName: demo.example.com\n" + b"# as long as a real one\n" * 200
LABELS = {"node-role.kubernetes.io/node": "", "kops.k8s.io/instancegroup": GROUP}


@cache
def authority() -> pki.Authority:
    return pki.new_authority("kubernetes-ca")


@cache
def public_keys() -> dict[str, str]:
    return {name: protocol.encode_public_key(pki.new_rsa_key().public_key()) for name in CERTIFICATES}


def ca_bundle() -> str:
    return pki.certificate_pem(authority().certificate).decode()


def write_pair(stem: Path, profile: pki.Profile) -> tuple[str, str]:
    key = pki.new_ec_key()
    Path(f"{stem}.crt").write_bytes(pki.certificate_pem(authority().issue(profile, key.public_key())))
    Path(f"{stem}.key").write_bytes(pki.key_pem(key))
    return f"{stem}.crt", f"{stem}.key"


def request_body(**members) -> bytes:
    return json.dumps({"apiVersion": protocol.API_VERSION, **members}).encode()


def certificates_body(**members) -> bytes:
    return request_body(**{"certs": public_keys(), "keypairIDs": {"kubernetes-ca": KEYPAIR_ID}, **members})


def fill_store(folder: Path) -> FolderStore:
    store, digest = FolderStore(folder), sha256(CONFIG).hexdigest()
    store.put(layout.node_config("node", GROUP, digest), CONFIG)
    store.put(layout.nodeup(nodeup_sha256()), nodeup_program())
    for name, role in ((GROUP, "node"), ("control-plane-a", "control_plane")):
        group = {"name": name, "role": role, "instance_profile": ROLE, "iam_roles": [ROLE], "labels": LABELS}
        store.put(layout.group(name), json.dumps({**group, "config_sha256": digest}).encode())
    return store


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass
class Controller:
    world: World
    folder: Path
    process: subprocess.Popen
    port: int
    sts: str
    environment: dict[str, str]

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text()

    def server(self, proof: tuple[str, str] | None = None) -> Server:
        tls = ssl.create_default_context(cadata=ca_bundle())
        if proof:
            tls.load_cert_chain(*proof)
        return Server(self.url, tls, timeout=20)

    def token(self, instance: Instance, body: bytes) -> str:
        return aws_token(instance.credentials, REGION, self.sts, body)

    def post(self, body: bytes, token: str = "", proof: tuple[str, str] | None = None) -> tuple[int, bytes]:
        return self.server(proof).request("POST", "/bootstrap", body, {"Authorization": token})

    def ask(self, instance: Instance, body: bytes, proof: tuple[str, str] | None = None) -> tuple[int, bytes]:
        return self.post(body, self.token(instance, body), proof)

    def is_up(self) -> bool:
        assert self.process.poll() is None, self.log
        try:
            return self.server().request("GET", "/healthz") == (200, b"ok")
        except UnreachableError:
            return False


@contextmanager
def running_controller(
    folder: Path, world: World, python: str = sys.executable, more_config: dict | None = None, **endpoints: str
) -> Iterator[Controller]:
    for name in ("ca.crt", "kubernetes-ca.crt"):
        (folder / name).write_text(ca_bundle())
    (folder / "kubernetes-ca.key").write_bytes(pki.key_pem(authority().key))
    (folder / "nodeup").write_bytes(nodeup_program())
    write_pair(folder / "client", pki.Profile("controller"))
    names = ("127.0.0.1", f"kops-controller.internal.{CLUSTER}")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(
        *write_pair(folder / "kops-controller", pki.Profile("kops-controller", client=False, names=names))
    )
    with serving(world, tls) as (secure, plain), (folder / "log").open("w") as log:
        config = {
            "cluster": CLUSTER,
            "region": REGION,
            "partition": "aws",
            "account": ACCOUNT,
            "endpoints": {"sts": secure, "ec2": secure, **endpoints},
            "api_server": secure,
            "store": {"folder": str(fill_store(folder / "store").root)},
            "address": "127.0.0.1",
            "port": free_port(),
            "certificates": CERTIFICATES,
            "keypair_id": KEYPAIR_ID,
            "pod_cidr": "100.96.0.0/11",
            "node_prefix": 24,
            "route_tables": list(world.route_tables),
            "target_groups": [],
            **(more_config or {}),
        }
        (folder / "config.json").write_text(json.dumps(config))
        environment = {
            "PATH": os.environ["PATH"],
            "CREDENTIALS_DIRECTORY": str(folder),
            "SSL_CERT_FILE": str(folder / "ca.crt"),
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": plain,
            "MALLOC_ARENA_MAX": "2",
        }
        command = [python, "-I", str(folder / "nodeup"), "controller"]
        with subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
            try:
                controller = Controller(world, folder, process, config["port"], config["endpoints"]["sts"], environment)
                eventually(controller.is_up)
                yield controller
            finally:
                process.kill()
