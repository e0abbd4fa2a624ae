"""The file mirror on the machine's loopback, for a lab that has no namespaces."""

import ssl
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from slipway_lab.assets import mirror
from slipway_lab.pki import Authority


def start(authority: Authority, state: Path) -> int:
    """Serve until the process ends, and return the port."""
    authority.issue(["127.0.0.1"], state / "web.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(state / "web.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(mirror.root())))
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
    return server.server_port
