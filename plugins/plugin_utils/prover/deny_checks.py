"""The paths that must be refused. Each is tried as a stranger would try it, and passes when some hop stops it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

from ..core.verdicts import Hop, Path, Proof, Verdict, failed, passed, unknown
from .addresses import Sort, Span, SpanIndex, parsed, unlisted
from .balancing import onward
from .claims import INTERNET, DenyCheck
from .filters import security_group_hop, tcp
from .routing import End, Leg, way_of
from .walk import between, distinct, title
from .world import NAT, ROUTER, Balancer, Interface, UnseenError, World


def prove_denied(world: World, ban: DenyCheck) -> Proof:
    try:
        attempts = _from_internet(world, ban) if ban.source == INTERNET else _from_inside(world, ban)
        paths = [
            Path(source, target, (_judged(world, ban, source, port, hops),)) for source, target, port, hops in attempts
        ]
    except UnseenError as error:
        paths = [Path(ban.source, ban.destinations[0], (unknown("ingress", world.vpc, str(error)),))]
    closed = passed("route", world.vpc, "There is no way in that the access list does not allow.")
    paths = paths or [Path(ban.source, ban.destinations[0], (closed,))]
    ports = tuple((port, port) for port in ban.ports)
    return Proof(ban.name, ban.source, ban.destinations[0], "tcp", ports, tuple(dict.fromkeys(paths)), True)


def _judged(world: World, ban: DenyCheck, source: str, port: int, hops: list[Hop]) -> Hop:
    if stop := next((hop for hop in hops if hop.failed), None):
        return passed(stop.kind, stop.resource, f"Refused, as it must be. {stop.reason}")
    if doubt := next((hop for hop in hops if hop.verdict == Verdict.UNKNOWN), None):
        return doubt
    gate = next((hop for hop in hops if hop.kind == "ingress"), hops[-1])
    outside = f", which {ban.field} does not list" if ban.field else ""
    fix = f"Remove {world.words.opening} that allows it{f', or add the range to {ban.field}' if ban.field else ''}."
    return failed("ingress", gate.resource, f"TCP {port} is open to {source}{outside}.", gate.fix or fix)


def _from_inside(world: World, ban: DenyCheck) -> Iterator[tuple[str, str, int, list[Hop]]]:
    for sender in distinct(world.machines[ban.source]):
        for machine in _machines(world, ban):
            for port in ban.ports:
                yield title(sender), title(machine), port, between(world, sender, machine, tcp(port), None)
    if ban.pods is None or world.groups_cover_pods:
        return
    for machine in _machines(world, ban):
        for port in ban.ports:
            hops = security_group_hop(world, machine, "ingress", ban.pods, (), tcp(port))
            yield "the pods", title(machine), port, list(hops)


def _machines(world: World, ban: DenyCheck) -> list[Interface]:
    return [machine for role in ban.destinations for machine in distinct(world.machines[role])]


def _from_internet(world: World, ban: DenyCheck) -> Iterator[tuple[str, str, int, list[Hop]]]:
    balancers = [balancer for name in ban.balancers if (balancer := world.balancers[name]) and balancer.public]
    doors: list[tuple[Interface, Balancer | None]] = [(node, one) for one in balancers for node in one.nodes]
    doors += [(machine, None) for machine in _machines(world, ban)]
    own = list(_own_addresses(world))
    allowed = [*_ranges(world, ban.allowed), *filter(None, own)]
    filtering = [place for place, _ in doors]
    for place, balancer in doors:
        ports = [port for port in ban.ports if balancer is None or port in balancer.listeners]
        for address in filter(None, (place.public, place.address(6))):
            for port in ports:
                listed = (balancer.listeners[port].allowed or ()) if balancer else ()
                admitted = [*listed, *_admitted(world, ban, filtering, port)]
                for stranger in _strangers(world, admitted, address.version, allowed):
                    target = End(address, place, exposed=True)
                    hops = Leg(world, End(stranger), target, tcp(port), on_behalf_of=None, pods=None).hops
                    if None in own and stranger.label.endswith("/32)"):
                        hops.append(unknown("ingress", place.id, f"{stranger.label} may be the workers' own address."))
                    ways = onward(world, balancer, place, port, End(stranger)) if balancer else None
                    for further in [[]] if ways is None else [way.hops for way in ways]:
                        yield stranger.label, balancer.id if balancer else title(place), port, [*hops, *further]


def _ranges(world: World, entries: tuple[str, ...]) -> Iterator[Span]:
    for entry in entries:
        if listed := parsed(entry):
            yield listed
        else:
            with suppress(UnseenError):
                yield from world.prefix_lists[entry]


def _own_addresses(world: World) -> Iterator[Span | None]:
    """Workers come to a public balancer from these. None stands for one that cannot be seen."""
    with suppress(UnseenError):
        yield from world.ranges[world.vpc]
    for subnet in {machine.subnet for machine in world.machines["node"]}:
        try:
            for route in world.route_tables[subnet].routes:
                if way_of(route) in (NAT, ROUTER):
                    yield nat.public if (nat := world.nat_gateways[route.target]) else None
        except UnseenError:
            yield None


def _admitted(world: World, ban: DenyCheck, places: list[Interface], port: int) -> Iterator[Span]:
    for group in dict.fromkeys(group for place in places for group in place.security_groups or ()):
        with suppress(UnseenError):
            for rule in world.security_groups[group].inbound:
                if rule.protocol not in ("tcp", "all") or not rule.ports[0] <= port <= rule.ports[1]:
                    continue
                if isinstance(rule.peer, Span):
                    yield rule.peer
                elif rule.peer.startswith("pl-") and rule.peer not in ban.allowed:
                    yield from world.prefix_lists[rule.peer]


def _strangers(world: World, admitted: list[Span], version: int, allowed: list[Span]) -> list[Span]:
    """Anyone at all; and someone from each range that is let in, and that the access list does not have."""
    own = sorted((one for one in allowed if one.sort == Sort.KNOWN and one.version == version), key=lambda s: s.low)
    if any(one.everything for one in own):
        return []
    strangers = [unlisted("the whole internet", version)]
    index = SpanIndex(own)
    for one in admitted:
        # Nobody has the address 0, which is how a listener admits nobody.
        if one.version == version and one.sort == Sort.KNOWN and one.high and not (one.private or one.everything):
            with suppress(UnseenError):
                near = [own[position] for position in index.near(one)]
                strangers += [] if _is_own_nat_gateway(world, one) else _first_outside(one, near)
    return list(dict.fromkeys(strangers))


def _is_own_nat_gateway(world: World, admitted: Span) -> bool:
    """Only the VPC's machines come from there, even when no route leads to it for now."""
    holder = world.holders[admitted.label.partition("/")[0]] if admitted.low == admitted.high else None
    return holder is not None and holder.role == NAT


def _first_outside(admitted: Span, allowed: list[Span]) -> list[Span]:
    first = admitted.low
    for one in allowed:
        if one.low <= first <= one.high:
            first = one.high + 1
    if first > admitted.high:
        return []
    address = IPv4Address(first) if admitted.version == 4 else IPv6Address(first)
    return [Span(f"{address} (of {admitted.label})", admitted.version, first, first)]
