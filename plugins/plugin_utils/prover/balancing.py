"""From a balancer's node onward: the listener, the health checks, and each target that would get the connection."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..core.verdicts import Hop, Verdict, failed, passed, unknown
from .filters import allowed_hop, stops_all, tcp
from .routing import End, Leg, end_of
from .world import Balancer, BalancerListener, Interface, Target, TargetGroup, UnseenError, World

# From this version on, the API server takes no cipher that a Classic balancer's SSL and HTTPS checks offer.
NO_CLASSIC_CIPHERS = (1, 30)


class Onward(NamedTuple):
    hops: list[Hop]
    # None when the connection ends at the balancer.
    machine: Interface | None = None
    port: int = 0
    # Whether its health check comes and goes while another's holds, so that it may or may not be in use.
    flaps: bool = False


def listener_of(balancer: Balancer, port: int) -> tuple[Hop, BalancerListener | None]:
    if listener := balancer.listeners.get(port):
        return passed("listener", balancer.id, f"It listens on {port}."), listener
    others = ", ".join(map(str, sorted(balancer.listeners))) or "no port"
    reason = f"The balancer has no listener on {port}; it listens on {others}."
    return failed("listener", balancer.id, reason, f"Add a TCP listener on {port}."), None


def onward(world: World, balancer: Balancer, node: Interface, port: int, client: End) -> list[Onward]:
    """Return nothing for a node whose zone has no target while another's has: such a node leaves DNS."""
    hop, listener = listener_of(balancer, port)
    if listener is None:
        return [way._replace(hops=[hop, *way.hops]) for way in _once_it_listens(world, balancer, node, port)]
    hops = [hop] if listener.allowed is None else [hop, allowed_hop(listener, client.address)]
    if listener.fault:
        return [Onward([*hops, failed("listener", listener.id, *listener.fault)])]
    try:
        group = world.target_groups[listener.target_group]
        ways = [*_to_targets(world, balancer, group, node, client), *_left_out(world, group)]
    except UnseenError as error:
        ways = [Onward([unknown("target", listener.target_group, str(error))])]
    return [way._replace(hops=[*hops, *way.hops]) for way in ways]


def _left_out(world: World, group: TargetGroup) -> Iterator[Onward]:
    words = world.words
    for machine in group.missing:
        address = machine.addresses[0].label
        reason = f"The pool has no {words.target} for {machine.id} ({address}), so the balancer never sends there."
        fix = f"{words.add.capitalize()} {address} as a {words.target}; site.yml does."
        yield Onward([failed("target", group.id, reason, fix)])


def _once_it_listens(world: World, balancer: Balancer, node: Interface, port: int) -> list[Onward]:
    """The hops that would break next, if a listener led to the machines that the others lead to."""
    machines: dict[Interface, None] = {}
    with suppress(UnseenError):
        for listener in balancer.listeners.values():
            machines.update(
                {t.interface: None for t in world.target_groups[listener.target_group].targets if t.interface}
            )
    return [Onward(_leg(world, node, machine, port, None), machine, port) for machine in machines] or [Onward([])]


def _leg(world: World, node: Interface, machine: Interface, port: int, client: End | None) -> list[Hop]:
    address = machine.address(4) or machine.addresses[0]
    source = end_of(node, node.address(address.version) or node.addresses[0])
    kept = client if client and client.address.version == address.version else None
    key = (node, machine, port, kept)
    if key not in world.walked:
        world.walked[key] = Leg(world, source, End(address, machine), tcp(port), on_behalf_of=kept, pods=None).hops
    return list(world.walked[key])


def _to_targets(world: World, balancer: Balancer, group: TargetGroup, node: Interface, client: End) -> Iterator[Onward]:
    if not group.targets and not group.missing:
        fix = f"{world.words.add.capitalize()} the machines that serve this port."
        yield Onward([failed("target", group.id, f"It has no {world.words.target}.", fix)])
        return
    if not group.check.protocol or not group.targets:
        yield from _unchecked(world, group, node, client)
        return
    checks = {one: _checks(world, balancer, group, one) for one in balancer.nodes}
    # A target whose checks get through now and then is in service now and then, and keeps its node in DNS.
    healthy = {one: [t for t, hops in checks[one].items() if not any(map(stops_all, hops))] for one in checks}
    if not healthy[node] and any(healthy.values()):
        return
    problems = [hop for hops in checks[node].values() for hop in hops if hop.verdict != Verdict.PASS]
    tried = healthy[node] or [target for target in checks[node] if _in_service(world, balancer, target)]
    works_anyway = bool(healthy[node]) or (bool(tried) and balancer.fails_open)
    notes = [replace(hop, verdict=Verdict.PASS) if hop.failed and works_anyway else hop for hop in problems]
    notes = notes or [passed("health-check", group.id, f"Its {group.check.protocol} check gets through.")]
    if not tried:
        yield Onward(notes if problems else [_empty_zone(balancer)])
    steady = [(one, t) for one in checks for t, hops in checks[one].items() if not any(hop.failed for hop in hops)]
    for target in tried:
        if machine := target.interface:
            kept = client if group.keeps_client_address else None
            own = [*_hairpin(balancer, group, machine, client), *_silence(group, target, checks[node][target])]
            flaps = bool(steady) and (node, target) not in steady
            leg = _leg(world, target.caller or node, machine, target.port, kept)
            yield Onward([*notes, *own, *leg], machine, target.port, flaps)


def _unchecked(world: World, group: TargetGroup, node: Interface, client: End) -> Iterator[Onward]:
    reason = f"It has no health monitor, so a {world.words.target} that is down still gets its share."
    note = passed("health-check", group.id, reason, "Give it one, or enable its own.")
    kept = client if group.keeps_client_address else None
    for target in group.targets:
        machine = target.interface
        hops = (
            _leg(world, target.caller or node, machine, target.port, kept) if machine else [_dead(world, group, target)]
        )
        yield Onward([note, *hops], machine, target.port)


def _dead(world: World, group: TargetGroup, target: Target) -> Hop:
    words = world.words
    reason = f"The {words.target} {target.id} is no running machine of the cluster."
    return failed("target", group.id, reason, f"{words.remove.capitalize()} {target.id}, and {words.add} a live one.")


def while_flapping(hop: Hop) -> Hop:
    """It keeps its fix, and so is still a warning."""
    reason = f"{hop.reason} Health checks on this way pass only now and then; how often it is used cannot be seen."
    return replace(hop, verdict=Verdict.UNKNOWN, reason=reason) if hop.failed else hop


def _empty_zone(balancer: Balancer) -> Hop:
    fix = "Turn cross-zone balancing on, or give each zone a target."
    return failed("target", balancer.id, "A zone of the balancer has no target.", fix)


def _in_service(world: World, balancer: Balancer, target: Target) -> bool:
    zones = {world.subnets[node.subnet].zone for node in balancer.nodes}
    return target.interface is not None and world.subnets[target.interface.subnet].zone in zones


def _checks(world: World, balancer: Balancer, group: TargetGroup, node: Interface) -> dict[Target, list[Hop]]:
    """Return the hops of the health check of each target that the node may use."""
    checks = {}
    for target in group.targets:
        if target.interface is None:
            checks[target] = [_dead(world, group, target)]
            continue
        zone = world.subnets[target.interface.subnet].zone
        if not _in_service(world, balancer, target):
            reason = f"The target {target.id} is in {zone}, where the balancer has no subnet."
            checks[target] = [failed("target", balancer.id, reason, f"Give the balancer a subnet in {zone}.")]
        elif balancer.cross_zone or zone == world.subnets[node.subnet].zone:
            checks[target] = _check(world, balancer, group, node, target, target.interface)
    return checks


def _check(
    world: World, balancer: Balancer, group: TargetGroup, node: Interface, target: Target, machine: Interface
) -> list[Hop]:
    port = group.check.port or target.port
    protocol = group.check.protocol
    hops = _leg(world, target.caller or node, machine, port, None)
    check = f"The health check {protocol}:{port}"
    use_tcp = f"Use the health check TCP:{target.port}."
    with suppress(UnseenError):
        server = world.servers[machine.owner]
        program = next((name for name, ports in server.ports.items() if port in ports), "")
        if not program:
            hops.append(failed("health-check", group.id, f"{check} calls a port that nothing listens on.", use_tcp))
        elif (protocol != "TCP" and program == "ssh") or (protocol == "HTTP" and program in server.certificate_names):
            hops.append(failed("health-check", group.id, f"{check} speaks what the {program} does not.", use_tcp))
        elif balancer.classic and protocol != "TCP" and program == "api" and server.kubernetes >= NO_CLASSIC_CIPHERS:
            reason = f"{check} offers no cipher that Kubernetes 1.30 and later take, so every member is out of service."
            hops.append(failed("health-check", group.id, reason, use_tcp))
    if target.reported_down and not any(hop.failed for hop in hops):
        hops.append(_reported_down(group, target))
    return hops


def _reported_down(group: TargetGroup, target: Target) -> Hop:
    reason = f"The path to {target.id} is open, and yet it fails its health check."
    return failed("health-check", group.id, reason, f"See on {target.id} why port {target.port} does not answer.")


def _silence(group: TargetGroup, target: Target, checks: list[Hop]) -> Iterator[Hop]:
    """A balancer that fails open still gets no answer from a program that is down."""
    down = _reported_down(group, target)
    if down in checks:
        certain = group.check.protocol == "TCP" and group.check.port in (None, target.port)
        yield down if certain else replace(down, verdict=Verdict.UNKNOWN)


def _hairpin(balancer: Balancer, group: TargetGroup, machine: Interface, client: End) -> Iterator[Hop]:
    if not group.keeps_client_address or balancer.public or balancer.hairpins:
        return
    reason = "It keeps client addresses, so a target that calls the balancer and is sent to itself hangs (hairpin)."
    fix = "Set preserve_client_ip.enabled to false."
    if client.interface is machine:
        yield failed("target", group.id, reason, fix)
    elif not machine.is_pool and machine.role != "bastion":
        yield passed("target", group.id, reason, fix)
