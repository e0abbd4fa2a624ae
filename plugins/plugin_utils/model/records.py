"""DNS records, from the flows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..core.references import is_ipv6_address
from ..manifest.spec import Cluster, Dns
from .flows import Flow


@dataclass(frozen=True)
class DnsRecord:
    name: str
    type: str
    targets: tuple[str, ...]
    # The balancer that the name is an alias of, if any.
    balancer: str


def build_records(cluster: Cluster, flows: Iterable[Flow]) -> list[DnsRecord]:
    if cluster.dns == Dns.NONE:
        return []
    return list(dict.fromkeys(record for flow in flows if flow.host for record in _records(flow)))


def _records(flow: Flow) -> Iterator[DnsRecord]:
    if flow.listener:
        for kind in ("A", "AAAA") if flow.over_ipv6 else ("A",):
            yield DnsRecord(flow.host, kind, flow.targets, flow.listener.balancer)
        return
    for kind in ("A", "AAAA"):
        if targets := tuple(target for target in flow.targets if is_ipv6_address(target) == (kind == "AAAA")):
            yield DnsRecord(flow.host, kind, targets, "")
