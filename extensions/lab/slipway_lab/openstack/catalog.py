"""The lab's OpenStack services and the accounts that it is born with. None of this is secret."""

from collections.abc import Mapping
from dataclasses import dataclass

REGION = "RegionOne"
# Each user has a project of the same name.
ADMIN, SERVICE, OPERATOR = "admin", "service", "operator"
METADATA_SECRET = "lab-metadata-secret"
# The balancer's id follows.
AMPHORA_PORT_PREFIX = "octavia-lb-vrrp-"


@dataclass(frozen=True)
class Service:
    type: str
    path: str = ""
    # Started by its first request, as most clusters never make one.
    on_demand: bool = False


SERVICES = {
    "keystone": Service("identity", "/v3"),
    "nova": Service("compute", "/v2.1"),
    "neutron": Service("network"),
    "cinder": Service("block-storage", "/v3"),
    "glance": Service("image"),
    "placement": Service("placement"),
    "octavia": Service("load-balancer"),
    "designate": Service("dns", on_demand=True),
    "swift": Service("object-store", "/v1/AUTH_$(project_id)s", on_demand=True),
}


def url(name: str, ports: Mapping[str, int]) -> str:
    return f"http://127.0.0.1:{ports[name]}{SERVICES[name].path}"


def password(user: str) -> str:
    return f"lab-{user}-secret"


def login(user: str, auth_url: str) -> dict[str, str]:
    return {
        "auth_url": auth_url,
        "username": user,
        "password": password(user),
        "project_name": user,
        "user_domain_id": "default",
        "project_domain_id": "default",
    }
