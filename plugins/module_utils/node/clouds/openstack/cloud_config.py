"""cloud.conf, which OpenStack's add-ons read. A member adds its own credential, so no node config holds that."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Credential

# The add-on's key for its settings, and for the workload that reads them.
CLOUD_CONFIG = "cloud_config"
# Where the makers' manifests mount the Secret.
FOLDER = "/etc/config"
FILE = "cloud.conf"
CA_FILE = "ca.crt"


def secret_name(addon_name: str) -> str:
    return f"{addon_name}-config"


def config_text(sections: Mapping[str, Mapping[str, Any]]) -> str:
    """A list repeats its key."""
    lines = []
    for section, settings in sorted(sections.items()):
        lines.append(f"[{section}]")
        for key, value in sorted(settings.items()):
            lines += (f"{key} = {_quoted(one)}" for one in (value if isinstance(value, list) else [value]))
    return "".join(f"{line}\n" for line in lines)


def _quoted(value: object) -> str:
    text = value if isinstance(value, str) else str(value).lower()
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def with_secret(addon: dict[str, Any], credential: Credential) -> dict[str, Any]:
    wanted = addon[CLOUD_CONFIG]
    login = {
        "auth-url": credential.keystone_url,
        "application-credential-id": credential.id,
        "application-credential-secret": credential.secret,
        "region": credential.region,
        "os-endpoint-type": credential.interface.removesuffix("URL"),
        "tls-insecure": credential.insecure,
        **({"ca-file": f"{FOLDER}/{CA_FILE}"} if credential.ca_bundle else {}),
    }
    files = {FILE: config_text({"Global": login, **wanted["sections"]}), CA_FILE: credential.ca_bundle}
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": secret_name(addon["name"]), "namespace": addon["namespace"]},
        "data": {name: b64encode(text.encode()).decode() for name, text in files.items() if text},
    }
    # The programs read the file once, so a new one must restart them.
    annotations = {"slipway/cloud-config": sha256("".join(files.values()).encode()).hexdigest()[:16]}
    restart = {**wanted["reader"], "change": {"spec": {"template": {"metadata": {"annotations": annotations}}}}}
    return {**addon, "objects": [*addon["objects"], secret], "patches": [*addon["patches"], restart]}
