"""One Neutron network, as the prover sees it. IPv6 is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from ....prover.addresses import Span, parsed, span
from ....prover.world import ALL_PORTS, Filter, FilterRule, Interface, Port, Route, RouteTable, Subnet, UnseenError
from ..connection import NETWORK, Json
from ..model import neutron
from .reader import Reader

ROUTER_PORTS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
# Neutron keeps a protocol as it was written.
_PROTOCOLS = {"0": "all", "any": "all", "6": "tcp", "17": "udp", "1": "icmp", "ipip": "4", "ipencap": "4", "esp": "50"}


class LiveNetwork:
    def __init__(self, read: Reader, network: str, *, has_own_router: bool) -> None:
        """Another project's router cannot be seen, so only a cluster that has its own can be said to lack one."""
        self._read = read
        self.id = network
        self._has_own_router = has_own_router

    def ports(self) -> list[Json]:
        return self._read.listed(NETWORK, "/ports", "ports", network_id=self.id) if self.id else []

    def subnets(self) -> list[Json]:
        return self._read.listed(NETWORK, "/subnets", "subnets", network_id=self.id, ip_version=4) if self.id else []

    def routers(self) -> list[Json]:
        return self._read.listed(NETWORK, "/routers", "routers")

    def floating_ips(self) -> list[Json]:
        return self._read.listed(NETWORK, "/floatingips", "floatingips")

    def groups(self) -> list[Json]:
        return self._read.listed(NETWORK, "/security-groups", "security_groups")

    def ranges(self, _: str) -> tuple[Span, ...]:
        return tuple(span(subnet["cidr"]) for subnet in self.subnets())

    def subnet(self, subnet_id: str) -> Subnet:
        return Subnet(subnet_id, "", (span(_by_id(self.subnets(), subnet_id, "subnet of the network")["cidr"]),))

    def floating_ip(self, port_id: str) -> Span | None:
        return next(
            (span(one["floating_ip_address"]) for one in self.floating_ips() if one["port_id"] == port_id), None
        )

    def interface(self, port: Json, name: str, role: str, owner: str) -> Interface | None:
        fixed = next((one for one in port["fixed_ips"] if ":" not in one["ip_address"]), None)
        if fixed is None:
            return None
        # Without that extension, every port has port security.
        own = Port(port["id"], port["admin_state_up"], port.get("port_security_enabled", True))
        groups = tuple(sorted(port["security_groups"]))
        public = self.floating_ip(port["id"])
        return Interface(name, role, fixed["subnet_id"], (span(fixed["ip_address"]),), groups, public, owner, port=own)

    def interface_at(self, address: str) -> Interface | None:
        """Such as a proxy's or a mirror's."""
        for port in self.ports():
            if any(fixed["ip_address"] == address for fixed in port["fixed_ips"]):
                return self.interface(port, port["id"], "other", "")
        for subnet in self.subnets():
            if subnet["project_id"] != self._read.project and span(subnet["cidr"]).holds(span(address)):
                raise UnseenError(f"{address} is in a subnet of another project, whose ports cannot be seen.")
        return None

    def _attachments(self) -> dict[str, Json]:
        """The router's port that has each subnet's gateway address."""
        gateways = {(subnet["id"], subnet["gateway_ip"]) for subnet in self.subnets()}
        return {
            fixed["subnet_id"]: port
            for port in self.ports()
            for fixed in port["fixed_ips"]
            if port["device_owner"] in ROUTER_PORTS and (fixed["subnet_id"], fixed["ip_address"]) in gateways
        }

    def router_of(self, subnet_id: str) -> Json | None:
        port = self._attachments().get(subnet_id)
        return _by_id(self.routers(), port["device_id"], "router") if port else None

    def route_table(self, subnet_id: str) -> RouteTable:
        subnet = _by_id(self.subnets(), subnet_id, "subnet of the network")
        router = self.router_of(subnet_id)
        handed_out = [route for route in _routes(subnet["host_routes"]) if route.target != subnet["gateway_ip"]]
        alone = (Route(span(subnet["cidr"]), "local"), *handed_out)
        attachments = self._attachments()
        if router is None and subnet["gateway_ip"] and not self._has_own_router:
            return RouteTable(subnet_id, (*alone, Route(neutron.EVERYWHERE, f"the gateway {subnet['gateway_ip']}")))
        if router is None:
            fix = "Attach it to the cluster's router (`openstack router add subnet`); site.yml does."
            return RouteTable(subnet_id, alone, ("No router has the subnet's gateway address.", fix))
        for kind, one in (("router", router), ("port", attachments[subnet_id])):
            if not one["admin_state_up"]:
                what = "Its router" if kind == "router" else "Its router's port"
                fix = f"Run `openstack {kind} set --enable {one['id']}`."
                return RouteTable(one["id"], alone, (f"{what} is disabled.", fix), disabled=True)
        attached = [
            self.subnet(one).ranges[0] for one, port in attachments.items() if port["device_id"] == router["id"]
        ]
        extra = [*handed_out, *_routes(router.get("routes", []))]
        return neutron.router_table(router["id"], attached, extra, has_gateway=bool(router["external_gateway_info"]))

    def gateway(self, router_id: str) -> Interface | None:
        info = _by_id(self.routers(), router_id, "router")["external_gateway_info"]
        if not info:
            return None
        addresses = [span(one["ip_address"]) for one in info["external_fixed_ips"] if ":" not in one["ip_address"]]
        return neutron.gateway(router_id, addresses[0] if addresses and info.get("enable_snat", True) else None)

    def gateway_at(self, address: str) -> Interface | None:
        gateways = (self.gateway(router["id"]) for router in self.routers())
        return next((one for one in gateways if one and one.public and one.public.label == address), None)

    def group_names(self) -> dict[str, str]:
        with suppress(UnseenError):
            return {group["id"]: group["name"] for group in self.groups()}
        return {}

    def security_group(self, group_id: str, left_out: Callable[[Json], bool] = lambda _: False) -> Filter:
        group = _by_id(self.groups(), group_id, "security group")
        if not group.get("stateful", True):
            raise UnseenError(f"The security group {group['name']} is stateless, and replies are not judged.")
        rules = [one for one in group["security_group_rules"] if one["ethertype"] == "IPv4" and not left_out(one)]
        inbound, outbound = (
            tuple(rule for one in rules if one["direction"] == direction for rule in self._rules(one))
            for direction in ("ingress", "egress")
        )
        return Filter(group["id"], inbound, outbound)

    def _rules(self, rule: Json) -> Iterator[FilterRule]:
        written = str(rule["protocol"] or "all").lower()
        protocol = _PROTOCOLS.get(written, written)
        ports = ALL_PORTS
        if protocol in ("tcp", "udp") and rule["port_range_min"] is not None:
            ports = (rule["port_range_min"], rule["port_range_max"] or rule["port_range_min"])
        peers = [rule["remote_group_id"] or rule["remote_ip_prefix"] or neutron.EVERYWHERE.label]
        if listed := rule.get("remote_address_group_id"):
            groups = self._read.listed(NETWORK, "/address-groups", "address_groups")
            peers = _by_id(groups, listed, "address group")["addresses"]
        yield from (FilterRule(protocol, ports, parsed(peer) or peer) for peer in peers)


def _routes(listed: list[Json]) -> list[Route]:
    return [Route(span(route["destination"]), route["nexthop"]) for route in listed]


def _by_id(items: list[Json], wanted: str, kind: str) -> Json:
    for item in items:
        if item["id"] == wanted:
            return item
    raise UnseenError(f"{wanted} is no {kind} that this project can see.")
