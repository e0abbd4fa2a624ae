"""Thousands of simulated nodes join at once, over real TLS, through one controller process."""

import asyncio
import json
import random
import re
import resource
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.protocol import config_hash
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.certificates import new_ec_key
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.handshake import first_request
from cryptography.hazmat.primitives.asymmetric import ec
from OpenSSL import SSL

from integration.node.controller.controller import (
    CERTIFICATES,
    CONFIG,
    Controller,
    certificates_body,
    request_body,
    running_controller,
)
from integration.node.controller.world import Instance, World

AT_ONCE = 500
# Nodes, the share of AWS calls that are throttled, and whose nodeup they run.
RUNS = ((500, 0.0, "Slipway"), (5000, 0.0, "Slipway"), (5000, 0.1, "Slipway"), (5000, 0.0, "kOps"))


def client_tls(ca_file: Path) -> SSL.Context:
    """With Python's own TLS, the clients would take as much of the shared cores as the controller's signatures do."""
    tls = SSL.Context(SSL.TLS_CLIENT_METHOD)
    tls.load_verify_locations(str(ca_file))
    tls.set_verify(SSL.VERIFY_PEER)
    tls.set_tmp_ecdh(ec.SECP256R1())
    return tls


async def exchange(port: int, tls: SSL.Context, request: bytes) -> bytes:
    loop, session = asyncio.get_running_loop(), SSL.Connection(tls)
    session.set_connect_state()
    with socket.socket() as connection:
        connection.setblocking(False)
        await loop.sock_connect(connection, ("127.0.0.1", port))
        while True:
            try:
                session.sendall(request)
                break
            except SSL.WantReadError:
                with suppress(SSL.WantReadError):
                    await loop.sock_sendall(connection, session.bio_read(1 << 16))
                if not (received := await loop.sock_recv(connection, 1 << 16)):
                    return b""
                session.bio_write(received)
        await loop.sock_sendall(connection, session.bio_read(1 << 16))
        while received := await loop.sock_recv(connection, 1 << 16):
            session.bio_write(received)
    answer = b""
    with suppress(SSL.WantReadError):
        while True:
            answer += session.recv(1 << 14)
    return answer


async def call(controller: Controller, tls: SSL.Context, instance: Instance, body: bytes) -> dict:
    """Like nodeup: a new connection and a new token for each try."""
    for attempt in range(30):
        token = controller.token(instance, body)
        head = f"POST /bootstrap HTTP/1.1\r\nAuthorization: {token}\r\nContent-Length: {len(body)}\r\n\r\n"
        head, _, answer = (await exchange(controller.port, tls, head.encode() + body)).partition(b"\r\n\r\n")
        if head.startswith(b"HTTP/1.1 200"):
            return json.loads(answer)
        await asyncio.sleep((0.3 + attempt / 10) * random.uniform(0.7, 1.3))
    raise SystemExit(f"{instance.id} never joined: {answer!r}")


def bodies_of(nodeup: str) -> list[bytes]:
    """Ours makes one request, with keys of its own. kOps' makes two, with RSA keys, too slow to make for each node."""
    if nodeup == "kOps":
        return [request_body(includeNodeConfig=True), certificates_body()]
    return [request_body(**first_request(config_hash(CONFIG), {name: new_ec_key() for name in CERTIFICATES}))]


async def storm(controller: Controller, nodes: list[tuple[Instance, list[bytes]]]) -> None:
    tls, waiting = client_tls(controller.folder / "ca.crt"), iter(nodes)

    async def one_after_another() -> None:
        for instance, bodies in waiting:
            answers = [await call(controller, tls, instance, body) for body in bodies]
            config, issued = answers[0]["nodeConfig"]["nodeupConfig"], answers[-1]["Certs"]
            if config.encode() != CONFIG or set(issued) != set(CERTIFICATES):
                raise SystemExit(f"{instance.id} got a wrong answer")
            controller.world.register(instance.id)

    await asyncio.gather(*(one_after_another() for _ in range(AT_ONCE)))


def usage(controller: Controller) -> tuple[float, float]:
    """The controller's CPU seconds, and its peak memory in MB."""
    process = Path(f"/proc/{controller.process.pid}")
    ticks = sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:13]))
    return ticks / 100, int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) * 1024 / 1e6


def main() -> None:
    highest = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest, highest))
    print(f"Join storm: config and three certificates for each node, {AT_ONCE} at a time")
    print("(targets for 5,000: 60 s, 250 EC2 calls, 150 MB)")
    print("nodeup   nodes  throttled  seconds  EC2 calls  controller MB  controller CPU s  generator's share of CPU")
    for count, throttled, nodeup in RUNS:
        world = World(throttle_rate=throttled)
        nodes = [(world.launch(), bodies_of(nodeup)) for _ in range(count)]
        with tempfile.TemporaryDirectory() as folder, running_controller(Path(folder), world) as controller:
            started, own_before, before = time.monotonic(), time.process_time(), usage(controller)[0]
            asyncio.run(storm(controller, nodes))
            seconds, own = time.monotonic() - started, time.process_time() - own_before
            cpu, memory = usage(controller)
        spent = cpu - before
        figures = f"{world.calls['ec2']:9}  {memory:13.0f}  {spent:16.1f}  {own / (own + spent):24.0%}"
        print(f"{nodeup:7}  {count:5}  {throttled:9.0%}  {seconds:7.1f}  {figures}", flush=True)


if __name__ == "__main__":
    main()
