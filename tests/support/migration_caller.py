"""Runs on a worker: calls the API five times a second as the kubelet, and prints a line for each call.

Each call has a new connection, to the server that the kubelet's config names then. Names are cached for a moment.
"""

import http.client
import json
import random
import socket
import ssl
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

CACHE_SECONDS = 2
cache = {}


def addresses(name):
    if time.monotonic() > cache.get(name, (0,))[0]:
        cache[name] = time.monotonic() + CACHE_SECONDS, socket.gethostbyname_ex(name)[2]
    return cache[name][1]


def call():
    line = {}
    try:
        config = json.loads(Path(sys.argv[1]).read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        url = urlsplit(cluster["server"])
        tls = ssl.create_default_context(cafile=cluster["certificate-authority"])
        tls.load_cert_chain(user["client-certificate"], user["client-key"])
        line = {"address": random.choice(addresses(url.hostname)), "port": url.port or 443}
        with socket.create_connection((line["address"], line["port"]), 10) as plain:
            connection = http.client.HTTPConnection(url.netloc)
            connection.sock = tls.wrap_socket(plain, server_hostname=url.hostname)
            connection.request("GET", "/api/v1/namespaces/default/services/kubernetes")
            line["result"] = connection.getresponse().status
            connection.close()
    except Exception as error:
        line["result"] = repr(error)
    sys.stdout.write(json.dumps(line) + "\n")
    sys.stdout.flush()


due = time.monotonic()
while True:
    threading.Thread(target=call).start()
    due += 0.2
    time.sleep(max(0, due - time.monotonic()))
