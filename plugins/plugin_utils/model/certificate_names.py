"""The names that the API server's and the controller's certificates must have, from the flows."""

from collections.abc import Iterable
from ipaddress import ip_network

from ...module_utils.common.contract.paths import LOOPBACK
from ..core import references
from ..manifest.spec import Cluster
from .flows import API_CERTIFICATE, CONTROLLER_CERTIFICATE, Flow, hosts_of


def api_names(cluster: Cluster, flows: Iterable[Flow]) -> list[str]:
    service = ["kubernetes", "default", "svc", cluster.network.dns_domain]
    names = [
        *(".".join(service[:length]) for length in range(1, len(service) + 1)),
        str(ip_network(cluster.network.service_cidr)[1]),
        LOOPBACK,
        *_names_in_use(cluster, flows, API_CERTIFICATE),
        *cluster.api.additional_names,
    ]
    return list(dict.fromkeys(names))


def controller_names(cluster: Cluster, flows: Iterable[Flow]) -> list[str]:
    # Older kOps clients that connect to an address need that address in the certificate.
    addresses = [references.private_address(group.name) for group in cluster.control_plane]
    return list(dict.fromkeys([*_names_in_use(cluster, flows, CONTROLLER_CERTIFICATE), *addresses]))


def _names_in_use(cluster: Cluster, flows: Iterable[Flow], certificate: str) -> list[str]:
    served = [flow for flow in flows if flow.certificate == certificate]
    return [name for flow in served for name in (flow.host, *hosts_of(cluster, flow)) if name]
