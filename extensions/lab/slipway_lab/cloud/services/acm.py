"""ACM's rules, and what a listener needs of a certificate."""

from collections.abc import Callable
from typing import Any

from .. import simulator
from ..calls import Call, relay_rule
from ..errors import require
from ..messages import Request, Response
from ..world import Region

certificate_users: list[Callable[[Region, str], list[str]]] = []
"""Each gives the ARNs of one service's resources that use a certificate."""


def certificates(region: Region) -> dict[str, Any]:
    held: dict[str, Any] = simulator.backend("acm", region.name)._certificates
    return held


def check_usable(region: Region, arn: str) -> None:
    if region.iam.get_certificate_by_arn(arn):
        return
    bundle = certificates(region).get(arn)
    if bundle:
        bundle.check()
    require(
        bundle and bundle.status == "ISSUED", "CertificateNotFound", f"No issued certificate {arn} in {region.name}."
    )


@relay_rule("acm")
def answer_any(call: Call, request: Request) -> Response:
    for arn, bundle in certificates(call.region).items():
        bundle.in_use_by = [user for users_of in certificate_users for user in users_of(call.region, arn)]
        deleting = call.action == "DeleteCertificate" and call.params.get("CertificateArn") == arn
        require(not (deleting and bundle.in_use_by), "ResourceInUseException", f"{arn} is in use.")
    if call.action == "RequestCertificate":
        short = len(call.params.get("DomainName", "")) <= 64
        require(short, "InvalidDomainValidationOptionsException", "The first domain name has at most 64 characters.")
    return simulator.relay(request)
