"""The controller's limits, and what it makes of requests that are not well formed."""

import json
import random
import socket
import ssl
from base64 import b64decode, b64encode
from contextlib import ExitStack, suppress

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.nodeup import aws_token
from ansible_collections.slipway.cluster.plugins.module_utils.node.controller.connections import Limits
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.handshake import controller_tls

from integration.node.controller.controller import ca_bundle, certificates_body, public_keys
from integration.node.controller.in_process import STS, bootstrap_in, listening
from integration.node.controller.world import REGION, World

ODD_VALUES = [
    None,
    True,
    0,
    -1.5,
    "",
    "\x00",
    "\ud800",
    "é" * 99,
    [],
    [None],
    [[]],
    ["a", "b"],
    {},
    {"a": 1},
    {"kubelet": "-"},
]


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(**limits):
            world = World()
            limits = Limits(**{"refusal_pause_seconds": 0, **limits})
            return Client(stack.enter_context(listening(bootstrap_in(world, tmp_path), tmp_path, limits)), world)

        yield start


class Client:
    def __init__(self, port, world):
        self.port, self.instance, self.tls = port, world.launch(), controller_tls(ca_bundle())

    def connect(self, source="127.0.0.1"):
        connection = socket.create_connection(("127.0.0.1", self.port), 20, (source, 0))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def token(self, body):
        return aws_token(self.instance.credentials, REGION, STS, body)

    def request(self, body, token=None):
        lines = [
            "POST /bootstrap HTTP/1.1",
            f"Authorization: {token or self.token(body)}",
            f"Content-Length: {len(body)}",
        ]
        return "\r\n".join([*lines, "", ""]).encode() + body

    def status(self, data, padding=0):
        with self.tls.wrap_socket(self.connect(), server_hostname="127.0.0.1") as connection:
            # The padding ends a head, and fills a body, that would otherwise be waited for.
            connection.sendall(data + b"\r\n" * padding)
            return int(connection.recv(12)[9:])


def is_closed(connection):
    with suppress(ConnectionResetError, ssl.SSLError):
        return connection.recv(1) == b""
    return True


def test_large_heads_and_bodies_are_refused(serve):
    client = serve()
    assert client.status(client.request(certificates_body())) == 200
    assert client.status(b"POST /bootstrap HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n") == 413
    assert client.status(b"GET /healthz HTTP/1.1\r\n" + (b"A: " + b"a" * 1000 + b"\r\n") * 17 + b"\r\n") == 431


def test_a_client_that_dawdles_is_cut_off(serve):
    client = serve(client_seconds=0.2)
    with client.connect() as silent, client.tls.wrap_socket(client.connect(), server_hostname="127.0.0.1") as slow:
        slow.sendall(b"POST /boot")
        assert is_closed(silent) and is_closed(slow)


def test_a_crowd_of_silent_clients_loses_its_own_places_first(serve):
    client = serve(connections=10, client_seconds=600)
    with ExitStack() as stack:
        early = stack.enter_context(client.connect())
        crowd = [stack.enter_context(client.connect("127.0.0.2")) for _ in range(50)]
        assert client.status(client.request(certificates_body())) == 200
        assert is_closed(crowd[0])
        with client.tls.wrap_socket(early, server_hostname="127.0.0.1") as connection:
            connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            assert connection.recv(12) == b"HTTP/1.1 200"


def mangled(chance, data, within):
    start = chance.randrange(within)
    noise = chance.choice([b"", b"\r\n", b"\x00", b" ", b":", b"\xff", b"9" * 30, b'"', chance.randbytes(8)])
    return data[:start] + noise + data[start + chance.choice([1, 1, 5, 50]) :]


def test_fuzzed_requests_get_only_4xx_answers(serve, capfd):
    client, chance, body = serve(), random.Random(3988), certificates_body()
    scheme, encoded = client.token(body).split(" ")
    token = json.loads(b64decode(encoded))
    key = public_keys()["kubelet"]

    def encode(kind, content):
        return f"{kind} {b64encode(json.dumps(content).encode()).decode()}"

    def requests():
        for _ in range(150):
            # With a token that is for another body, no change can make the request good.
            yield mangled(chance, client.request(body, client.token(b"other")), chance.choice([30, 3000]))
            yield chance.randbytes(chance.randrange(1, 200)) + b"\r\n\r\n"
        for value in ODD_VALUES:
            for name in ("Authorization", "X-Amz-Date", "X-Kops-Request-Sha", "Content-Length"):
                yield client.request(body, encode(scheme, {**token, name: value}))
                yield client.request(body, encode(scheme, {**token, name: [value]}))
            for name in ("url", "method", "headers"):
                yield client.request(body, encode("x-aws-sts-v2", {"url": f"{STS}/?a=b", "headers": {}, name: value}))
            yield client.request(json.dumps(value).encode())
            yield client.request(certificates_body(certs={"kubelet": value}))
            yield client.request(certificates_body(certs={str(value): key}))
            yield client.request(certificates_body(includeNodeConfig=True, nodeupConfigHash=value or "x"))
        for _ in range(60):
            yield client.request(
                certificates_body(certs={"kubelet": mangled(chance, key.encode(), 60).decode("latin-1")[:-40]})
            )
        yield client.request(b"[" * 30000)
        yield b"GET / HTTP/2.0\r\n\r\n"
        yield b"\r\n\r\n"

    statuses = {client.status(data, 8000): data[:200] for data in requests()}
    assert {400, 403, 404} <= set(statuses)
    assert all(400 <= status < 500 for status in statuses), statuses
    assert "Traceback" not in capfd.readouterr().err
