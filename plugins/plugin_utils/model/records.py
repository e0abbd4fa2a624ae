"""DNS records, from the flows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..manifest.spec import Cluster, Dns
from .flows import Flow


@dataclass(frozen=True)
class Record:
    name: str
    type: str
    targets: tuple[str, ...]
    # The balancer that the name is an alias of, if any.
    balancer: str


def build_records(cluster: Cluster, flows: Iterable[Flow]) -> list[Record]:
    if cluster.dns == Dns.NONE:
        return []
    records = (Record(f.host, "A", f.targets, f.listener.balancer if f.listener else "") for f in flows if f.host)
    return list(dict.fromkeys(records))
