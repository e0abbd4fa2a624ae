"""Look up what the cloud offers: resources that a manifest gives by name or id, images, and service URLs."""

import re

from ....module_utils.common.errors import SlipwayError
from ...manifest.spec import Cluster
from .connection import IMAGE, Api, Json
from .manifest.dialect import UUID

NAMES_SHOWN = 12
_LOGINS = {
    "flatcar": "core",
    "centos": "cloud-user",
    "rhel": "cloud-user",
    **{name: name for name in ("debian", "rocky", "almalinux")},
}


def choose(offered: list[Json], wanted: str, what: str) -> Json:
    """Return the resource with this id, or else the only one with this name."""
    by_id = [item for item in offered if item["id"] == wanted]
    matches = by_id or [item for item in offered if item["name"] == wanted]
    if len(matches) > 1:
        ids = " and ".join(item["id"] for item in matches)
        raise SlipwayError(f"{ids} are both the {what} {wanted}. Give one's id.")
    if not matches:
        others = ", ".join(sorted(item["name"] for item in offered)[:NAMES_SHOWN])
        raise SlipwayError(f"The project has no {what} {wanted}. " + (f"It has {others}." if others else "Create it."))
    return matches[0]


def called_endpoints(api: Api, cluster: Cluster) -> dict[str, str]:
    """Return the URLs of the services that the control plane calls, by type."""
    endpoints = {"identity": api.sdk.config.get_auth_args().get("auth_url") or api.url_of("identity")}
    called = ["compute", "network"]
    if cluster.store.scheme == "swift":
        called.append("object-store")
    return endpoints | {service: url for service in called if (url := api.url_of(service))}


def find_image(api: Api, name: str) -> Json:
    """Return the newest image with this name or id. Sites publish each new build under the old name."""
    selection = {"id": name} if re.fullmatch(UUID, name) else {"name": name}
    images = api.listed(IMAGE, "/images", "images", status="active", **selection)
    if not images:
        raise SlipwayError(f"Glance has no active image {name}. Name one of `openstack image list`.")
    return max(images, key=lambda image: image["created_at"])


def login_of(image: Json) -> str:
    described = f"{image.get('os_distro', '')} {image['name']}".lower()
    usual = next((login for word, login in _LOGINS.items() if word in described), "ubuntu")
    stated = str(image.get("os_admin_user", ""))
    return stated if re.fullmatch(r"[a-z_][\w-]*", stated, re.ASCII) else usual
