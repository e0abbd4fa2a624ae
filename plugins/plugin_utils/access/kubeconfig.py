"""Merge the cluster into a kubeconfig, leaving the rest of the file as it is."""

import os
from base64 import b64decode, b64encode
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from cryptography.exceptions import InvalidSignature

from ...module_utils.common.errors import SlipwayError
from ...module_utils.common.files import failing_as, read_if_present, write_atomically
from ...module_utils.common.kube import kubeconfig_entries
from ...module_utils.common.pki.certificates import load_certificate, time_left
from ...module_utils.common.pki.keyset import Keyset
from ..state.lock.runs import login
from .admin import Admin

SECTIONS = ("clusters", "users", "contexts")
MODE = 0o600


def kubeconfig_path(given: str) -> Path:
    listed = [entry for entry in os.environ.get("KUBECONFIG", "").split(os.pathsep) if entry]
    return Path(given or next(iter(listed), "~/.kube/config")).expanduser().absolute()


def export_kubeconfig(admin: Admin, name: str, path: Path, lifetime: timedelta, *, check: bool) -> bool:
    """Return whether the file changes. A certificate with over half its time left is kept."""
    # Writing through a link keeps it a link.
    path = path.resolve()
    existing = _read(path)
    cluster = {
        "server": admin.urls[0],
        "tls-server-name": admin.tls_name,
        "certificate-authority-data": b64encode(admin.keyset.bundle.encode()).decode(),
    }
    known = _entry(existing, "cluster", name)
    user = _entry(existing, "user", name)
    same_authority = known.get("certificate-authority-data") == cluster["certificate-authority-data"]
    if not (same_authority and lifetime / 2 < _time_left(user, admin.keyset) <= lifetime and "client-key-data" in user):
        certificate, key = admin.credentials(f"kubecfg-{login()}"[:64], lifetime)
        user = {"client-certificate-data": b64encode(certificate).decode(), "client-key-data": b64encode(key).decode()}
    if proxy := admin.proxy or (same_authority and known.get("proxy-url")):
        cluster["proxy-url"] = proxy
    ours = kubeconfig_entries(name, cluster, user)
    ours["contexts"][0]["context"] = {**_entry(existing, "context", name), **ours["contexts"][0]["context"]}
    merged = {**existing, **ours, **{key: _replaced(existing.get(key) or [], ours[key][0]) for key in SECTIONS}}
    if merged == existing and path.stat().st_mode & 0o777 == MODE:
        return False
    with failing_as(f"Cannot write {path}", "Set slipway_kubeconfig to another file."):
        if not check:
            write_atomically(path, yaml.safe_dump(merged).encode(), MODE)
    return True


def _read(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(read_if_present(path) or b"") or {}
        if all(isinstance(entry, dict) for key in SECTIONS for entry in config.get(key) or []):
            return dict(config)
    except (OSError, yaml.YAMLError, AttributeError, TypeError):
        pass
    # The parser's own message could quote a key.
    raise SlipwayError(f"{path} is no readable kubeconfig, and is left as it is. Fix it, or set slipway_kubeconfig.")


def _entry(config: dict[str, Any], kind: str, name: str) -> dict[str, Any]:
    value = next((entry.get(kind) for entry in config.get(f"{kind}s") or [] if entry.get("name") == name), None)
    return value if isinstance(value, dict) else {}


def _replaced(entries: list[dict[str, Any]], ours: dict[str, Any]) -> list[dict[str, Any]]:
    updated = [ours if entry.get("name") == ours["name"] else entry for entry in entries]
    return updated if ours in updated else [*updated, ours]


def _time_left(user: dict[str, Any], keyset: Keyset) -> timedelta:
    """Return how long the user's certificate lasts: zero unless it is from the CA that signs now."""
    try:
        text = b64decode(user.get("client-certificate-data", ""))
        load_certificate(text).verify_directly_issued_by(keyset.authority().certificate)
        return time_left(text)
    except (ValueError, TypeError, InvalidSignature):
        return timedelta(0)
