"""Whether the subnets have an IPv4 address for all that needs one."""

import ipaddress
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .....core.verdicts import Hop, Verdict, failed, passed, unknown
from .....manifest.spec import Cluster, Role, Subnet
from .additions import Additions
from .order import Hops, Json, Order, peak_surge, subnet_key

KIND = "addresses"
RESERVED_BY_AWS = 5
# AWS makes a balancer only in a subnet with this many free addresses, though it takes one at first.
FREE_FOR_A_BALANCER = 8
# Of an interface of a t3.medium. It stands in where the type has not been looked up.
ADDRESSES_OF_AN_INTERFACE = 6
# What Cilium keeps ready for pods, unless told otherwise.
CILIUM_POOL = 8


@dataclass
class Room:
    resource: str
    title: str
    # None if only the cloud knows.
    free: int | None


def free_addresses(subnet: Subnet, live: Json | None) -> int | None:
    if live is not None:
        return int(live["AvailableIpAddressCount"])
    return ipaddress.ip_network(subnet.cidr).num_addresses - RESERVED_BY_AWS if subnet.cidr else None


def planned_rooms(cluster: Cluster, live: Mapping[str, Json]) -> dict[str, Room]:
    """`live` describes the subnets that exist, by their names in the manifest."""
    rooms: dict[str, Room] = {}
    for index, subnet in enumerate(cluster.network.subnets):
        described = live.get(subnet.name)
        if not (described.get("Ipv6Native") if described else subnet.ipv6_only):
            room = Room(f"spec.subnets[{index}]", subnet.name, free_addresses(subnet, described))
            rooms.setdefault(subnet_key(subnet), room)
    return rooms


def take_addresses(cluster: Cluster, rooms: Mapping[str, Room], new: Additions) -> list[Hop]:
    """Take from the rooms what the run makes before any machine, and return a hop for each thing that does not fit."""
    keys = {subnet.name: subnet_key(subnet) for subnet in cluster.network.subnets}
    takers = [
        *(("a NAT gateway", gateway.subnet, 1) for gateway in new.nat_gateways),
        *(("a control-plane node", subnet, 1) for subnet in new.interfaces),
        *(("a VPC endpoint", subnet, 1) for subnet in new.endpoints),
        *(
            (f"the {balancer.role} balancer", entry.subnet.name, 1 if entry.private_address else FREE_FOR_A_BALANCER)
            for balancer in new.balancers
            for entry in balancer.spec.subnets
        ),
    ]
    hops = []
    for what, subnet, least in takers:
        room = rooms.get(keys[subnet])
        if room is None or room.free is None:
            continue
        if room.free < least:
            reason = f"The subnet {room.title} would have {room.free} free addresses, and {what} needs {least}."
            hops.append(failed(KIND, room.resource, reason, "Use a larger subnet, or free some of its addresses."))
        room.free = max(room.free - 1, 0)
    return hops


@dataclass
class _Demand:
    # The addresses that the wanted machines still need, those that the groups need at maxSize, and those of each surge.
    now: int = 0
    grown: int = 0
    surges: list[tuple[Order, int]] = field(default_factory=list)

    def add(self, other: "_Demand") -> None:
        self.now += other.now
        self.grown += other.grown
        self.surges += other.surges


def address_hops(
    cluster: Cluster, orders: list[Order], rooms: Mapping[str, Room], types: Mapping[str, Json], at_once: int
) -> Hops:
    """Judge each set of subnets as one pool, since Auto Scaling turns to a group's other subnets when one is full."""
    placed = [order for order in orders if order.subnets and order.subnets <= rooms.keys()]
    demands: dict[frozenset[str], _Demand] = defaultdict(_Demand)
    for order in placed:
        demands[order.subnets].add(_demand(cluster, order, types))
    judged = {subnets: _pool_hop(cluster, subnets, demands, rooms, at_once) for subnets in demands}
    for linked in _linked(demands):
        inner = [subnets for subnets in demands if subnets <= linked]
        hop = _pool_hop(cluster, linked, demands, rooms, at_once)
        if _gravity(hop) > max(_gravity(judged[subnets]) for subnets in inner):
            judged.update(dict.fromkeys(inner, hop))
    hops = {}
    for order in placed:
        # A control-plane node has its address already.
        if order.role != Role.CONTROL_PLANE or cluster.network.pods_in_vpc:
            hops[order.name] = [judged[order.subnets]]
    return hops


def _gravity(hop: Hop) -> tuple[bool, bool]:
    return hop.verdict == Verdict.FAIL, bool(hop.fix)


def _linked(sets: Iterable[frozenset[str]]) -> list[frozenset[str]]:
    """Join the sets that share a subnet."""
    joined: list[frozenset[str]] = []
    for subnets in sets:
        touching = [other for other in joined if other & subnets]
        joined = [*(other for other in joined if not other & subnets), subnets.union(*touching)]
    return joined


def _demand(cluster: Cluster, order: Order, types: Mapping[str, Json]) -> _Demand:
    least, usual = _for_pods(cluster, order, types)
    own = 0 if order.role == Role.CONTROL_PLANE else 1
    growth = max(order.max_size - len(order.machines), 0)
    return _Demand(order.lacking * (own + least), growth * (own + usual), [(order, order.surge * (own + usual))])


def _for_pods(cluster: Cluster, order: Order, types: Mapping[str, Json]) -> tuple[int, int]:
    """Return the addresses that a node needs for pods to become Ready, and those that it takes once it runs some."""
    network = cluster.network
    if not network.pods_in_vpc or network.ipv6_only or order.role == Role.BASTION:
        return 0, 0
    if network.plugin != "amazonvpc":
        return 1, CILIUM_POOL
    options = cluster.addons.chosen.get("networking.amazonvpc", {})
    variables = {entry.get("name"): str(entry.get("value", "")) for entry in options.get("env", [])}
    if variables.get("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG") == "true":
        return 0, 0
    targets = (variables.get(name, "") for name in ("WARM_IP_TARGET", "MINIMUM_IP_TARGET"))
    if target := max((int(text) for text in targets if text.isdecimal()), default=0):
        return 1, target + 1
    sizes = (types[name]["NetworkInfo"]["Ipv4AddressesPerInterface"] for name in order.types if name in types)
    # The plugin fills the first interface, and keeps a second one ready.
    return 1, 2 * min(sizes, default=ADDRESSES_OF_AN_INTERFACE) - 1


def _pool_hop(
    cluster: Cluster,
    subnets: frozenset[str],
    demands: Mapping[frozenset[str], _Demand],
    rooms: Mapping[str, Room],
    at_once: int,
) -> Hop:
    pool = sorted((rooms[key] for key in subnets), key=lambda room: room.resource)
    resource = pool[0].resource
    titles = ", ".join(room.title for room in pool)
    if any(room.free is None for room in pool):
        return unknown(KIND, resource, f"Only the cloud knows the free addresses of {titles}.")
    free = sum(room.free or 0 for room in pool)
    demand = _Demand()
    for others, part in demands.items():
        if others <= subnets:
            demand.add(part)
    has = f"The subnet {titles} has" if len(pool) == 1 else f"The subnets {titles} have"
    room = f"{has} {free} addresses left for machines{' and their pods' if cluster.network.pods_in_vpc else ''}"
    fix = f"Give the groups in {titles} more subnets or larger ones, or lower their"
    if demand.now > free:
        return failed(KIND, resource, f"{room}, and those that are wanted need {demand.now}.", f"{fix} minSize.")
    if (most := demand.grown + peak_surge(demand.surges, at_once)) > free:
        return passed(
            KIND, resource, f"{room}. At maxSize, and in a rolling update, they need {most}.", f"{fix} maxSize."
        )
    return passed(KIND, resource, f"{room}, which need {most} at most.")
