"""Whether what answers is the program that was meant, with a certificate for the name that was dialled."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta

from ..core.verdicts import Hop, Verdict, failed, passed, unknown
from .addresses import parsed
from .world import Balancer, Interface, UnseenError, World

NOTICE = timedelta(days=30)


def covers(names: Iterable[str], host: str) -> bool:
    if address := parsed(host):
        return any(other[1:] == address[1:] for other in map(parsed, names) if other)
    return bool({host.lower(), f"*.{host.lower().partition('.')[2]}"} & {name.lower() for name in names})


def san(name: str) -> str:
    return f"{name} as an IP SAN" if parsed(name) else name


def dates_hop(resource: str, title: str, ends: datetime, now: datetime, fix: str) -> Hop:
    if ends <= now:
        return failed("certificate", resource, f"{title} expired on {ends:%Y-%m-%d}.", fix)
    return passed("certificate", resource, f"{title} expires on {ends:%Y-%m-%d}.", fix if ends - now < NOTICE else "")


def program_hop(world: World, machine: Interface, program: str, port: int, wanted: tuple[str, ...]) -> Hop:
    """No name is `wanted` behind a balancer that ends TLS, since that checks no certificate."""
    try:
        server = world.servers[machine.owner]
    except UnseenError as error:
        return unknown("certificate", machine.id, str(error))
    ports = server.ports.get(program, ())
    names = server.certificate_names.get(program, ())
    if port not in ports:
        fix = f"Send the traffic to port {ports[0]}." if ports else "Send the traffic to a control-plane member."
        return failed("listener", machine.id, f"On {machine.owner}, port {port} is not the {program}'s.", fix)
    for name in (name for name in wanted if not covers(names, name)):
        reason = f"The {program} certificate of {machine.owner} lacks {san(name)}."
        way = " (spec.additionalSans)" if program == "api" else ""
        return failed("certificate", machine.id, reason, f"Add {name} to it{way}, or dial a name that it has.")
    return passed("certificate", machine.id, f"The {program} answers{f' as {wanted[0]}' if wanted else ''}.")


def listener_certificate_hop(world: World, balancer: Balancer, arns: tuple[str, ...], name: str) -> Hop:
    hops = [_acm_hop(world, balancer, arn, name) for arn in arns]
    return min(hops, key=lambda hop: list(Verdict).index(hop.verdict))


def _acm_hop(world: World, balancer: Balancer, arn: str, name: str) -> Hop:
    try:
        certificate = world.certificates[arn]
    except UnseenError as error:
        return unknown("certificate", arn, str(error))
    if certificate is None or certificate.status != "ISSUED":
        state = f"is {certificate.status}" if certificate else "does not exist"
        return failed("certificate", arn, f"The certificate {state}.", "Use one that is issued (sslCertificate).")
    if not covers(certificate.names, name):
        has = f"It covers {', '.join(certificate.names)}"
        if name == balancer.dns_name:
            return unknown("certificate", arn, f"{has}. Whether that leads to the balancer cannot be seen.")
        return failed("certificate", arn, f"{has}, and not {name}.", f"Use one that covers {name} (sslCertificate).")
    if certificate.ends is None:
        return passed("certificate", arn, f"It covers {name}.")
    return dates_hop(arn, f"The certificate for {name}", certificate.ends, world.now, "Renew it, or import a new one.")
