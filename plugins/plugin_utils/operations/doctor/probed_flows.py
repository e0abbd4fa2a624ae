"""Try the claims with real connections, and add what happens to their proofs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...core import ports
from ...core.settings import Settings
from ...core.verdicts import Path, Proof, Verdict
from ...prover.claims import OPERATOR, OUTSIDE, Claim
from .probes import HOSTS_FLOW, Dial, probe
from .ssh_probes import SshProbes

HTTPS = 443


def with_probes(
    visits: SshProbes, settings: Settings, proofs: list[Proof], claims: list[Claim], bundle: str
) -> list[Proof]:
    found = probe(visits, settings, [dial for claim in claims for dial in _dials(claim, bundle)])
    proofs = [replace(proof, paths=(*proof.paths, *_news(proof, found.get(proof.name, [])))) for proof in proofs]
    if paths := found.get(HOSTS_FLOW):
        proofs.append(Proof(HOSTS_FLOW, OPERATOR, "machines", "tcp", ((ports.SSH, ports.SSH),), tuple(paths)))
    return proofs


def _dials(claim: Claim, bundle: str) -> Iterator[Dial]:
    for dial in claim.dials:
        if dial.opaque or dial.host.startswith("${"):
            continue
        name = dial.server_name or dial.host
        if claim.destination == OUTSIDE:
            checked = dial.port == HTTPS and not dial.is_proxy
        else:
            # No public certificate has a balancer's own name: its users reach it by some alias.
            checked = bool(claim.program) and (claim.end_to_end or ".elb." not in name)
        authority = bundle if claim.end_to_end else ""
        own = name if checked else ""
        yield Dial(claim.name, claim.source, dial.host, dial.port, own, authority, dial.groups, dial.by_address)


def _news(proof: Proof, probed: list[Path]) -> list[Path]:
    """Once the broken hop is known, a connection that fails would only be a second, vaguer finding."""
    if proof.verdict != Verdict.FAIL:
        return probed
    return [path for path in probed if not any(hop.failed and hop.kind == "probe" for hop in path.hops)]
