"""Brings the namespaces in line with the cloud API."""

import itertools
from collections.abc import Mapping
from ipaddress import IPv4Network
from typing import Any

from slipway_lab.backchannel import Backchannel
from slipway_lab.dataplane.appliances import Appliance
from slipway_lab.dataplane.balancing import Balancing
from slipway_lab.dataplane.internet import Internet
from slipway_lab.dataplane.model import Network
from slipway_lab.dataplane.read.snapshot import Snapshot
from slipway_lab.dataplane.render import haproxy, nftables
from slipway_lab.hosts.fleet import Fleet
from slipway_lab.pki import Authority
from slipway_lab.sandbox.router import Port, Router
from slipway_lab.site import Site


class DataPlane:
    def __init__(self, router: Router, cloud: Backchannel, authority: Authority, delay: float) -> None:
        self._router = router
        self._internet = Internet(router, authority, cloud.port)
        self._fleet = Fleet(router, cloud, authority.certificate)
        self._balancing = Balancing(router, cloud, delay)
        self._endpoints: dict[str, Appliance] = {}
        # By what is plugged in (an instance's id, or an appliance's interface id) and its interface.
        self._ports: dict[tuple[str, str], Port] = {}
        self._port_numbers = itertools.count(nftables.INTERNET.number + 1)
        self._ruleset = ""

    def reconcile(self, snapshot: Snapshot, site: Site) -> None:
        network = snapshot.network
        self._internet.host(site, snapshot.aws.region)
        instances = {each.id: each.interface for each in network.instances.values() if each.running}
        nodes = {each.id: each.id for balancer in snapshot.balancers for each in balancer.interfaces(network)}
        endpoints = {name: name for endpoint in network.endpoints for name in endpoint.interfaces}
        self._plug(instances | nodes | endpoints, network)

        # Rules and names come first, so that a host's first packet finds them.
        wiring = nftables.Wiring(
            ports={interface: port for (_, interface), port in self._ports.items()},
            balancer_interfaces=frozenset(nodes),
            vpn_addresses=frozenset((site.api_source, site.ssh_source) if site.on_vpn else ()),
        )
        if (ruleset := nftables.render(network, wiring)) != self._ruleset:
            self._router.run(["nft", "-f", "-"], ruleset)
            self._ruleset = ruleset
        self._resolve(snapshot, site)
        self._serve_endpoints(self._ports_of(endpoints))
        self._fleet.reconcile(snapshot, self._ports_of(instances))
        self._balancing.reconcile(snapshot.balancers, network, self._ports_of(nodes))

    def observe(self, snapshot: Snapshot, site: Site) -> None:
        """Act on what changes with no call to the cloud API."""
        self._fleet.serve_reboots()
        self._balancing.report_health(snapshot.balancers)
        self._resolve(snapshot, site)

    def status(self) -> dict[str, Any]:
        counter = self._router.run(["nft", "list", "counter", "ip", "vpc", "no_route"]).split()
        return {
            "proxy_port": self._internet.proxy_port,
            "no_route_packets": int(counter[counter.index("packets") + 1]),
            "internet": {"cgroup": str(self._router.cgroup.path), "enter": self._router.enter(nftables.INTERNET)},
            "hosts": {
                name: {
                    "address": host.metadata.facts.interface.address,
                    "pid": host.pid,
                    "cgroup": str(host.cgroup.path),
                }
                for name, host in self._fleet.hosts.items()
            },
        }

    def _plug(self, occupants: Mapping[str, str], network: Network) -> None:
        # The calls of a snapshot are not made at one instant. What one of them misses, the next snapshot has.
        wanted = [(occupant, interface) for occupant, interface in occupants.items() if interface in network.interfaces]
        for key in [key for key in self._ports if key not in wanted]:
            self._router.unplug(self._ports.pop(key))
        for key in [key for key in wanted if key not in self._ports]:
            interface, port = network.interfaces[key[1]], Port(next(self._port_numbers))
            subnet = IPv4Network(network.subnets[interface.subnet].cidr)
            setup = [
                f"address add {interface.address}/{subnet.prefixlen} dev eth0",
                f"route add default via {subnet[1]}",
            ]
            self._router.plug(port, interface.mac, setup)
            self._ports[key] = port

    def _ports_of(self, occupants: Mapping[str, str]) -> dict[str, Port]:
        return {occupant: port for (occupant, _), port in self._ports.items() if occupant in occupants}

    def _serve_endpoints(self, ports: Mapping[str, Port]) -> None:
        for name in [name for name, each in self._endpoints.items() if each.port != ports.get(name)]:
            self._endpoints.pop(name).stop()
        for name, port in ports.items():
            endpoint = self._endpoints[name] = self._endpoints.get(name) or Appliance(self._router, port)
            endpoint.configure(haproxy.endpoint_config(endpoint.socket, self._internet.places.web_socket))

    def _resolve(self, snapshot: Snapshot, site: Site) -> None:
        balancers = self._balancing.answers(snapshot.balancers, snapshot.network)
        self._internet.resolve(site, snapshot.aws.region, snapshot.network, balancers, snapshot.zones)
