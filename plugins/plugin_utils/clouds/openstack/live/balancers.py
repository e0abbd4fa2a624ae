"""Octavia's balancers, as the prover sees them. Each is known by its floating IP, or else by its own address."""

from __future__ import annotations

from collections.abc import Callable

from ....prover.addresses import span
from ....prover.world import BALANCER, Balancer, BalancerListener, HealthCheck, Interface, Target, TargetGroup
from ..connection import BALANCER as OCTAVIA
from ..connection import Json
from ..model import neutron
from .network import LiveNetwork
from .reader import Reader

PASS_TLS_ON = ("TCP", "HTTPS")


class LiveBalancers:
    def __init__(self, read: Reader, network: LiveNetwork, machine: Callable[[str], Interface | None]) -> None:
        """`machine` finds one of the cluster's running servers by its address."""
        self._read = read
        self._network = network
        self._machine = machine
        # An interface is equal only to itself.
        self._nodes: dict[str, Interface] = {}
        # The balancer of each pool that has been come across.
        self._owners: dict[str, Json] = {}

    def all(self) -> list[Json]:
        listed = self._read.listed(OCTAVIA, "/lbaas/loadbalancers", "loadbalancers")
        return [one for one in listed if one["vip_network_id"] == self._network.id]

    def node_of(self, found: Json) -> Interface:
        """Octavia's own security group is on the port, and mirrors the listeners."""
        address = span(found["vip_address"])
        public = self._network.floating_ip(found["vip_port_id"])
        node = Interface(
            found["id"], BALANCER, found["vip_subnet_id"], (address,), None, public, (public or address).label
        )
        return self._nodes.setdefault(node.id, node)

    def node_at(self, address: str) -> Interface | None:
        nodes = map(self.node_of, self.all())
        return next((node for node in nodes if address in (node.owner, node.addresses[0].label)), None)

    def balancer(self, address: str) -> Balancer | None:
        for found in self.all():
            if (node := self.node_of(found)).owner == address:
                listed = self._read.listed(OCTAVIA, "/lbaas/listeners", "listeners", load_balancer_id=found["id"])
                over_tcp = [one for one in listed if one["protocol"] not in ("UDP", "SCTP")]
                listeners = {one["protocol_port"]: self._listener(found, one) for one in over_tcp}
                return Balancer(found["id"], address, False, bool(node.public), True, (node,), listeners, hairpins=True)
        return None

    def _listener(self, balancer: Json, listener: Json) -> BalancerListener:
        pool = listener["default_pool_id"] or ""
        allowed = tuple(map(span, listener.get("allowed_cidrs") or ()))
        self._owners[pool] = balancer
        return BalancerListener(pool, id=listener["id"], allowed=allowed or None, fault=self._fault(balancer, listener))

    def _fault(self, balancer: Json, listener: Json) -> tuple[str, str] | None:
        if not listener["default_pool_id"]:
            return "The listener has no default pool.", "Give it a pool of the control plane; site.yml does."
        if listener["protocol"] not in PASS_TLS_ON:
            return (
                f"The listener speaks {listener['protocol']}, and so does not pass TLS on.",
                "Make it a TCP listener.",
            )
        pool = self._pool(listener["default_pool_id"])
        for kind, command, one in (
            ("balancer", "", balancer),
            ("listener", " listener", listener),
            ("pool", " pool", pool),
        ):
            if not one["admin_state_up"]:
                return f"The {kind} is disabled.", f"Run `openstack loadbalancer{command} set --enable {one['id']}`."
        return None

    def _pool(self, pool_id: str) -> Json:
        return self._read.one(OCTAVIA, f"/lbaas/pools/{pool_id}", "pool")

    def target_group(self, pool_id: str) -> TargetGroup:
        balancer = self._owners[pool_id]
        check = HealthCheck("")
        listed = self._read.listed(OCTAVIA, f"/lbaas/pools/{pool_id}/members", "members")
        members = [member for member in listed if member["admin_state_up"] and member["weight"]]
        if monitor_id := self._pool(pool_id)["healthmonitor_id"]:
            monitor = self._read.one(OCTAVIA, f"/lbaas/healthmonitors/{monitor_id}", "healthmonitor")
            port = next((member["monitor_port"] for member in members), None)
            check = HealthCheck(monitor["type"], port) if monitor["admin_state_up"] else check
        targets = tuple(self._target(balancer, member) for member in members)
        return TargetGroup(pool_id, targets, check, keeps_client_address=balancer["provider"] == "ovn")

    def _target(self, balancer: Json, member: Json) -> Target:
        subnet = self._network.subnet(member["subnet_id"] or balancer["vip_subnet_id"])
        return Target(
            member["address"],
            member["protocol_port"],
            self._machine(member["address"]),
            reported_down=member["operating_status"] == "ERROR",
            caller=neutron.balancer_in(subnet, balancer["id"]),
        )
