"""cloud.conf, which OpenStack's add-ons read. nodeup adds the credential, so that no node config holds it."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from typing import Any, cast

from ....common.contract.node_config import AddOnConfig
from .api import Credential
from .contract import AddOnKeys

# The add-on's key for its settings, and for the workload that reads them.
CLOUD_CONFIG = "cloud_config"
# Where upstream's manifests mount the Secret.
FOLDER = "/etc/config"
FILE = "cloud.conf"
CA_FILE = "ca.crt"


def secret_name(addon_name: str) -> str:
    return f"{addon_name}-config"


def config_text(sections: Mapping[str, Mapping[str, Any]]) -> str:
    """Return the text of cloud.conf. A list repeats its key."""
    lines = []
    for section, settings in sorted(sections.items()):
        lines.append(f"[{section}]")
        for key, value in sorted(settings.items()):
            lines += (f"{key} = {_quoted(item)}" for item in (value if isinstance(value, list) else [value]))
    return "".join(f"{line}\n" for line in lines)


def _quoted(value: object) -> str:
    text = value if isinstance(value, str) else str(value).lower()
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def with_secret(addon: AddOnConfig, credential: Credential) -> AddOnConfig:
    wanted = cast(AddOnKeys, addon)["cloud_config"]
    login = {
        "auth-url": credential.keystone_url,
        "application-credential-id": credential.id,
        "application-credential-secret": credential.secret,
        "region": credential.region,
        "os-endpoint-type": credential.interface.removesuffix("URL"),
        "tls-insecure": credential.insecure,
    }
    if credential.ca_bundle:
        login["ca-file"] = f"{FOLDER}/{CA_FILE}"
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
