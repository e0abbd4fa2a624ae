"""A small private cluster with each way in that a manifest can ask for."""

from typing import Any, NamedTuple

from support.aws_account import PRIVATE_SUBNETS, manifest

CERTIFICATE = "arn:aws:acm:eu-west-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"


class Edge(NamedTuple):
    # Empty for no balancer.
    kind: str
    internal: bool = False
    certificate: bool = False
    route: str = "direct"
    dns: str = "Public"

    def manifest(self, cluster: dict[str, Any] | None = None, **groups: dict[str, Any]) -> str:
        balancer = {"class": self.kind, "type": "Public", "useForInternalApi": self.internal}
        balancer |= {"sslCertificate": CERTIFICATE} if self.certificate else {}
        api = {"loadBalancer": balancer} if self.kind else {"dns": {}}
        own = {"subnets": PRIVATE_SUBNETS, "api": api, "topology": {"dns": {"type": self.dns}}}
        return manifest(own | (cluster or {}), **groups)
