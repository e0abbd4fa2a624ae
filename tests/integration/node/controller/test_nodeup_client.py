"""nodeup's side of the handshake."""

import json
import socket
import socketserver
import ssl
import threading
from base64 import b64decode
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki import certificates as pki
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.nodeup import OnAws
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup import handshake
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.boot import LocalMachine, Node
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.host import Host
from cryptography.hazmat.primitives.serialization import load_der_public_key

from integration.node.controller.controller import (
    CERTIFICATES,
    CONFIG,
    KEYPAIR_ID,
    authority,
    ca_bundle,
    free_port,
    write_pair,
)
from integration.node.controller.in_process import STS, Direct
from integration.node.controller.world import REGION, World


class OwnMetadata:
    def __init__(self, instance):
        self.credentials = lambda: instance.credentials


def node_of(instance, root, servers, sts, **server_settings):
    source = {"servers": servers, "CACertificates": ca_bundle(), **server_settings}
    own = {"region": REGION, "endpoints": {"sts": sts}, "certificates": CERTIFICATES}
    boot = {"ConfigServer": source, "NodeupConfigHash": "", "Slipway": own}
    machine = LocalMachine(instance.id, instance.address, f"aws:///a/{instance.id}", ())
    config = {"NodeCertificates": CERTIFICATES, "KeypairIDs": {"kubernetes-ca": KEYPAIR_ID}}
    return Node(Host(root), OnAws(own, OwnMetadata(instance)), machine, boot, config)


def fetch_config(node):
    return handshake.fetch_config(node.host, node.boot, node.cloud, node.machine)


def kubelet_certificate(node):
    return node.host.read("/srv/kubernetes/kubelet.crt")


def test_it_tries_every_server_and_asks_only_once(controller, world, tmp_path):
    servers = [f"https://127.0.0.1:{free_port()}/" for _ in range(4)] + [f"{controller.url}/"]
    node = node_of(world.launch(), tmp_path, servers, controller.sts)
    before = world.calls["sts"]
    assert fetch_config(node) == CONFIG
    first = kubelet_certificate(node)
    assert node.host.path("/srv/kubernetes/kubelet.key").stat().st_mode & 0o777 == 0o600
    handshake.obtain_certificates(node)
    assert (kubelet_certificate(node), world.calls["sts"] - before) == (first, 1)


def test_certificates_from_another_keypair_than_the_configs_are_not_used(controller, world, tmp_path):
    node = node_of(world.launch(), tmp_path, [controller.url], controller.sts)
    node.config["KeypairIDs"]["kubernetes-ca"] = "1"
    node.host.status.keep_trying = lambda goal, attempt: attempt()
    assert fetch_config(node) == CONFIG
    with pytest.raises(SlipwayError, match=f"signs with keypair {KEYPAIR_ID}"):
        handshake.obtain_certificates(node)


def test_a_ready_node_renews_a_certificate_with_under_90_days_left(controller, world, tmp_path):
    instance = world.launch()
    node = node_of(instance, tmp_path, [controller.url], controller.sts)
    handshake.obtain_certificates(node)
    world.register(instance.id)
    ageing = pki.Profile(f"system:node:{instance.id}", "system:nodes", lifetime=timedelta(days=89))
    write_pair(node.host.path("/srv/kubernetes/kubelet"), ageing)
    handshake.obtain_certificates(node)
    assert pki.time_left(kubelet_certificate(node)) > timedelta(days=450)


@pytest.mark.parametrize(
    ("hop", "differences", "settings"),
    [("TLS: ", {}, {"tlsServerName": "other.example.com"}), ("identity: ", {"role": "other"}, {})],
)
def test_a_failure_names_its_hop(controller, world, tmp_path, hop, differences, settings):
    closed = f"https://127.0.0.1:{free_port()}"
    node = node_of(world.launch(**differences), tmp_path, [controller.url, closed], controller.sts, **settings)
    with pytest.raises(SlipwayError) as failure:
        fetch_config(node)
    assert f"{controller.url}: {hop}" in str(failure.value)
    assert f"{closed}: connection: " in str(failure.value)


def test_it_tries_each_address_of_a_name_and_says_when_there_is_none(controller, world, tmp_path, monkeypatch):
    name, look_up, addresses = "kops-controller.internal.demo.example.com", socket.getaddrinfo, []

    def resolver(host, *rest, **more):
        if host == name and not addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [entry for one in (addresses if host == name else [host]) for entry in look_up(one, *rest, **more)]

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    node = node_of(world.launch(), tmp_path, [f"https://{name}:{controller.port}/"], controller.sts)
    with pytest.raises(SlipwayError, match=f"{name}:{controller.port}/: name: it does not resolve"):
        fetch_config(node)
    addresses += ["127.0.0.2", "127.0.0.1"]
    # The first accepts the connection, and then serves nothing.
    with socketserver.TCPServer(("127.0.0.2", controller.port), socketserver.BaseRequestHandler) as broken:
        threading.Thread(target=broken.serve_forever, args=(0.05,), daemon=True).start()
        try:
            assert fetch_config(node) == CONFIG
        finally:
            broken.shutdown()


class AsKops(BaseHTTPRequestHandler):
    """What kOps 1.28, its strictest release, demands of a client. It knows none of Slipway's additions."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        scheme, encoded = self.headers["Authorization"].split(" ")
        token, request = json.loads(b64decode(encoded, validate=True)), json.loads(body)
        assert (self.path, scheme, token["Content-Length"]) == ("/bootstrap", "x-aws-sts", ["43"])
        assert len(token["X-Kops-Request-Sha"][0]) == 43
        assert request["apiVersion"] == "bootstrap.kops.k8s.io/v1alpha1"
        sent = {name: values[0] for name, values in token.items()}
        assert self.server.sts.request("POST", "/", b"Action=GetCallerIdentity&Version=2011-06-15", sent)[0] == 200
        answer = {"nodeConfig": {"nodeupConfig": "kind: kops"}, "Certs": {}}
        for name, pem in request.get("certs", {}).items():
            first, *middle, _ = pem.splitlines()
            assert first == "-----BEGIN RSA PUBLIC KEY-----"
            certificate = authority().issue(pki.Profile(name), load_der_public_key(b64decode("".join(middle))))
            answer["Certs"][name] = pki.certificate_pem(certificate).decode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode() + b"\n")


def test_it_can_use_a_kops_controller(tmp_path):
    world, name = World(), "kops-controller.internal.demo.example.com"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*write_pair(tmp_path / "server", pki.Profile("kops-controller", client=False, names=(name,))))
    with HTTPServer(("127.0.0.1", 0), AsKops) as server:
        server.socket, server.sts = tls.wrap_socket(server.socket, server_side=True), Direct(world, STS)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            node = node_of(
                world.launch(), tmp_path, [f"https://127.0.0.1:{server.server_port}/"], STS, tlsServerName=name
            )
            assert fetch_config(node) == b"kind: kops"
            node.host.status.keep_trying = lambda goal, attempt: attempt()
            handshake.obtain_certificates(node)
        finally:
            server.shutdown()
    assert pki.load_certificate(kubelet_certificate(node)).subject.rfc4514_string() == "CN=kubelet"
