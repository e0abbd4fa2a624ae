"""The cluster's servers and its balancer, found by kOps' metadata and names."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from .....module_utils.common.errors import SlipwayError
from ....manifest.spec import Role
from ....model.plan import Plan
from ....prover.world import Interface
from ..connection import COMPUTE, NETWORK, Json
from ..live.reader import Reader
from ..live.snapshot import Snapshot
from ..machines.fleet import is_leaving, state_of
from ..model import names

ROLES = {value: role for role, value in names.ROLE_VALUES.items()}


class Fleet:
    def __init__(self, read: Reader, plan: Plan) -> None:
        self._read = read
        self._cluster = plan.cluster
        listed = (server for server in read.listed(COMPUTE, "/servers/detail", "servers") if "metadata" in server)
        own = [one for one in listed if one["metadata"].get(names.CLUSTER_KEY) == plan.cluster.name and _role(one)]
        self._servers = sorted(own, key=lambda server: server["metadata"].get(names.SLOT_KEY, ""))
        if not (network := self._network()):
            raise SlipwayError(
                f"The project has no server with a port and the metadata {names.CLUSTER_KEY}={plan.cluster.name}. "
                "Check the manifest, the project and the region; plan.yml proves a cluster that is yet to be built."
            )
        self.snapshot = Snapshot(read, plan, network, lambda address: self._by_address.get(address))

    def _network(self) -> str:
        """A server may have ports on other networks, too."""
        for server in self._servers:
            ports = self._read.listed(NETWORK, "/ports", "ports", device_id=server["id"])
            first = f"port-{server['metadata'].get(names.SLOT_KEY)}"
            for port in sorted(ports, key=lambda port: port["name"] != first):
                return str(port["network_id"])
        return ""

    @property
    def workers(self) -> list[Json]:
        return [server for server in self._servers if _is_up(server) and _role(server) == Role.NODE]

    @cached_property
    def running(self) -> list[Interface]:
        network = self.snapshot.network
        ports = {port["device_id"]: port for port in network.ports()}
        found = (
            network.interface(ports[one["id"]], one["name"], role, one["metadata"].get(names.GROUP_KEY, ""))
            for one in self._servers
            if _is_up(one) and one["id"] in ports and (role := _role(one))
        )
        return list(filter(None, found))

    @cached_property
    def _by_address(self) -> dict[str, Interface]:
        return {one.label: machine for machine in self.running for one in (*machine.addresses, machine.public) if one}

    def machines(self, role: str) -> tuple[Interface, ...]:
        """Those that run; and the next worker, which will be like one of them and may get any address of its subnet."""
        running = [machine for machine in self.running if machine.role == role]
        pools = {
            (one.owner, one.subnet, one.security_groups): replace(
                one, id=one.owner, addresses=self.snapshot.network.subnet(one.subnet).ranges, is_pool=True, port=None
            )
            for one in running
            if role in (Role.NODE, Role.API_SERVER) and not one.is_odd
        }
        return (*pools.values(), *running)

    def balancer(self, name: str) -> Interface | None:
        """Names are not unique, so one with the cluster's tag comes first."""
        tag = names.cluster_tag(self._cluster.name)
        balancers = self.snapshot.balancers
        named = sorted((one for one in balancers.all() if one["name"] == name), key=lambda one: tag not in one["tags"])
        return balancers.node_of(named[0]) if named else None


def _is_up(server: Json) -> bool:
    return state_of(server) in ("pending", "running") and not is_leaving(server)


def _role(server: Json) -> Role | None:
    return ROLES.get(server["metadata"].get(names.ROLE_KEY, ""))
