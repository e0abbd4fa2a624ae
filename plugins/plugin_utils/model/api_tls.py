"""The API servers' key and ciphers, chosen so that the cluster's balancer can connect to them."""

from ..core.tls import CLASSIC_CIPHER, ServerTls
from .balancers import LoadBalancer
from .flows import API_BALANCER
from .plan import Plan

# Every other client picks one of the first three, or TLS 1.3.
_BEHIND_CLASSIC = (
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    CLASSIC_CIPHER,
)


def api_tls(plan: Plan) -> ServerTls:
    flags = plan.cluster.components.api_server
    asked = ServerTls.of(flags.get("tls-min-version"), flags.get("tls-cipher-suites"))
    if any(balancer.kind == "classic" and _ends_tls(plan, balancer) for balancer in plan.balancers):
        return asked._replace(ciphers=asked.ciphers or _BEHIND_CLASSIC, rsa_key=True)
    # kOps' keys are RSA, so a list that was written for it may have no cipher for any other.
    return asked._replace(rsa_key=asked.lists("ECDHE_RSA|RSA") and not asked.lists("ECDHE_ECDSA"))


def _ends_tls(plan: Plan, balancer: LoadBalancer) -> bool:
    """Whether it does, or will in a later stage of this change."""
    wanted = plan.cluster.api.balancer if balancer.role == API_BALANCER else None
    return bool(wanted and wanted.certificate) or any(listener.protocol == "TLS" for listener in balancer.listeners)
