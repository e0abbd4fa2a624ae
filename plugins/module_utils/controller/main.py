"""The bootstrap controller, as systemd starts it on every control-plane member."""

from __future__ import annotations

import json
import os
import ssl
import threading
from pathlib import Path

from ..instance.ec2 import Ec2
from ..instance.metadata import Metadata
from ..kube import Kube, client_tls
from ..nodeup.boot import open_store
from ..pki.certificates import Authority, load_certificate, load_key
from ..web import Server
from .bootstrap import Bootstrap
from .groups import Groups
from .identity import AwsVerifier
from .nodes import NodeKeeper
from .routes import PodRoutes
from .server import ControllerServer


def main() -> int:
    folder = Path(os.environ["CREDENTIALS_DIRECTORY"])
    config = json.loads((folder / "config.json").read_text())
    cluster, region = config["cluster"], config["region"]

    metadata = Metadata()
    store = open_store(config["store"], metadata)
    groups = Groups(store)
    ec2 = Ec2(metadata, region, config["endpoints"]["ec2"])
    sts = Server(config["endpoints"]["sts"], ssl.create_default_context())
    client = client_tls((folder / "ca.crt").read_text(), str(folder / "client.crt"), str(folder / "client.key"))
    kube = Kube(Server(config["api_server"], client))

    signer = Authority(
        load_certificate((folder / "kubernetes-ca.crt").read_bytes()),
        load_key((folder / "kubernetes-ca.key").read_bytes()),
    )
    verifier = AwsVerifier(cluster, config["partition"], config["account"], sts, ec2, groups)
    bootstrap = Bootstrap(verifier, kube, store, signer, config["keypair_id"], config["certificates"])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.minimum_version = ssl.TLSVersion.TLSv1_2
    tls.load_cert_chain(folder / "kops-controller.crt", folder / "kops-controller.key")
    threading.Thread(target=ControllerServer(("", config["port"]), tls, bootstrap).serve_forever, daemon=True).start()

    tables = config["route_tables"]
    routes = PodRoutes(ec2, tables, config["pod_cidr"]) if tables else None
    NodeKeeper(cluster, region, kube, ec2, groups, routes).run_forever()
    return 1
