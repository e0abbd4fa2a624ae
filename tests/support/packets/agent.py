"""Runs in a lab host, or in the lab's internet. For each line of calls that it reads, it prints how they went."""

import hashlib
import json
import random
import socket
import ssl
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

# Low, middle and high among the ports that Linux calls from.
PORT_BANDS = ((32768, 34000), (45000, 47000), (59500, 60999))
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TLS.check_hostname, TLS.verify_mode = False, ssl.CERT_NONE


def bound(source, band):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    for port in random.sample(range(*band), 50):
        try:
            connection.bind((source, port))
            return connection
        except OSError:
            continue
    raise SystemExit(f"cannot call from {source}")


def attempt(call, address, band, seconds):
    with bound(call["source"], band) as connection:
        connection.settimeout(seconds)
        try:
            connection.connect((address, call["port"]))
        except ConnectionRefusedError:
            return "closed"
        except OSError:
            return "lost"
        try:
            return answer(connection, call["speak"])
        except ssl.SSLError as error:
            return "answer: not TLS" if error.reason == "WRONG_VERSION_NUMBER" else "lost"
        except OSError:
            return "lost"


def answer(connection, speak):
    """A balancer accepts a connection whether or not it has anywhere to send it, so behind one a server must speak."""
    if speak == "tcp":
        return "open"
    if speak == "ssh":
        return f"answer: {greeting.decode(errors='replace')}" if (greeting := connection.recv(3)) else "lost"
    with TLS.wrap_socket(connection) as secured:
        return f"answer: {hashlib.sha256(secured.getpeercert(binary_form=True)).hexdigest()[:8]}"


def outcomes(call, seconds):
    try:
        addresses = sorted(set(socket.gethostbyname_ex(call["host"])[2]))
    except OSError:
        return [[call["host"], "unresolved"]]
    tries = [(address, band) for address in addresses for band in PORT_BANDS]
    with ThreadPoolExecutor(len(tries)) as pool:
        return list(pool.map(lambda one: [one[0], attempt(call, *one, seconds)], tries))


def serve(request):
    with ThreadPoolExecutor(len(request["calls"]) + 1) as pool:
        return list(pool.map(lambda call: outcomes(call, request["seconds"]), request["calls"]))


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(serve(json.loads(line))), flush=True)
