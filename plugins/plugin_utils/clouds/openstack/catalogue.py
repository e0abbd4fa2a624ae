"""What a manifest names by name or by id."""

from __future__ import annotations

import re

from ....module_utils.common.errors import SlipwayError
from .connection import IMAGE, Api, Json
from .manifest.dialect import UUID

NAMES_SHOWN = 12
_LOGINS = {
    "flatcar": "core",
    "centos": "cloud-user",
    "rhel": "cloud-user",
    **{name: name for name in ("debian", "rocky", "almalinux")},
}


def choose(found: list[Json], wanted: str, what: str) -> Json:
    fitting = [one for one in found if one["id"] == wanted] or [one for one in found if one["name"] == wanted]
    if len(fitting) > 1:
        raise SlipwayError(f"{' and '.join(one['id'] for one in fitting)} are both the {what} {wanted}. Give one's id.")
    if not fitting:
        others = ", ".join(sorted(one["name"] for one in found)[:NAMES_SHOWN])
        raise SlipwayError(f"The project has no {what} {wanted}. " + (f"It has {others}." if others else "Create it."))
    return fitting[0]


def find_image(api: Api, name: str) -> Json:
    """Sites publish each new build under the old name, so the newest wins."""
    selection = {"id": name} if re.fullmatch(UUID, name) else {"name": name}
    found = api.listed(IMAGE, "/images", "images", status="active", **selection)
    if not found:
        raise SlipwayError(f"Glance has no active image {name}. Name one of `openstack image list`.")
    return max(found, key=lambda image: image["created_at"])


def login_of(image: Json) -> str:
    described = f"{image.get('os_distro', '')} {image['name']}".lower()
    usual = next((login for word, login in _LOGINS.items() if word in described), "ubuntu")
    stated = str(image.get("os_admin_user", ""))
    return stated if re.fullmatch(r"[a-z_][\w-]*", stated, re.ASCII) else usual
