"""The catalog's URLs name the machine's loopback. This makes them work in a host too, by way of its router."""

import contextlib
import socket
import threading
from collections.abc import Iterable

from slipway_lab.dataplane.addresses import SERVICES
from slipway_lab.dataplane.operator_proxy import pump
from slipway_lab.dataplane.render.nftables import INTERNET, set_of
from slipway_lab.sandbox.router import Port, Router

# The services keep the lab's own routes from every caller but 127.0.0.1.
SOURCE = ("127.0.0.2", 0)


class Doors:
    def __init__(self, router: Router, numbers: Iterable[int]) -> None:
        self._router, self._numbers = router, list(numbers)
        for number in self._numbers:
            listener = router.listen(INTERNET, (SERVICES, number))
            threading.Thread(target=_accept, args=(listener, number), daemon=True).start()

    def lead_from(self, port: Port) -> None:
        rules = f"""
            add table ip lab
            add chain ip lab out {{ type nat hook output priority -110; }}
            add rule ip lab out ip daddr 127.0.0.1 tcp dport {set_of(self._numbers)} dnat to {SERVICES}
            add chain ip lab source {{ type nat hook postrouting priority 90; }}
            add rule ip lab source ip saddr 127.0.0.1 ip daddr {SERVICES} masquerade
        """
        self._router.run(["sh", "-ec", "sysctl -q net.ipv4.conf.eth0.route_localnet=1; nft -f -"], rules, port)


def _accept(listener: socket.socket, number: int) -> None:
    while True:
        threading.Thread(target=_carry, args=(listener.accept()[0], number), daemon=True).start()


def _carry(caller: socket.socket, number: int) -> None:
    with caller, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", number), None, SOURCE) as service:
        upstream = threading.Thread(target=pump, args=(caller, service), daemon=True)
        upstream.start()
        pump(service, caller)
        upstream.join()
