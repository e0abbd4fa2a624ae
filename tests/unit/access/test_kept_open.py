"""Connections that serve many requests."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import UnreachableError
from ansible_collections.slipway.cluster.plugins.plugin_utils.access import kept_open
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.kept_open import KeptOpen


class TellsPort(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = self.path != "/"
        if self.path != "/silent":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n%05d" % self.client_address[1])


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), TellsPort) as listening:
        Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield KeptOpen(f"http://127.0.0.1:{listening.server_port}")
        listening.shutdown()


def test_a_connection_is_used_again_until_it_has_been_idle_for_long(server, monkeypatch):
    first = server.request("GET", "/")
    assert server.request("GET", "/") == first
    monkeypatch.setattr(kept_open, "IDLE_SECONDS", 0)
    assert server.request("GET", "/") != first


def test_a_connection_that_the_other_side_has_closed_costs_no_request(server):
    _, port = server.request("GET", "/last")
    status, other_port = server.request("GET", "/")
    assert status == 200 and other_port != port


def test_a_failure_on_a_new_connection_too_is_named(server):
    server.request("GET", "/")
    with pytest.raises(UnreachableError, match="connection: "):
        server.request("GET", "/silent")
