"""Application credentials: list a cluster's, try one, and tell which access rules the stored one has."""

import json
from hashlib import sha256
from http import HTTPStatus

from .connection import IDENTITY, TRY_LOGIN, Api, Json
from .model.names import cluster_tag


def credentials_path(api: Api) -> str:
    return f"/users/{api.access.user_id}/application_credentials"


def credentials_of(api: Api, cluster: str) -> list[Json]:
    """Return those of a cluster's credentials that this operator has made. Each belongs to one user."""
    listed = api.listed(IDENTITY, credentials_path(api), "application_credentials")
    wanted = (cluster_tag(cluster), api.project)
    return [credential for credential in listed if (credential["description"], credential["project_id"]) == wanted]


def log_in(api: Api, credential: Json) -> Json | None:
    """Return a token for the credential, or None if Keystone refuses it."""
    method = "application_credential"
    identity = {"methods": [method], method: {"id": credential.get("id"), "secret": credential.get("secret")}}
    refused = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)
    request = {"json": {"auth": {"identity": identity}}, "authenticated": False, "log": False}
    answer = api.send(IDENTITY, "POST", TRY_LOGIN, tolerate=refused, **request)
    return None if answer.status_code in refused else dict(answer.json()["token"])


def rules_digest(rules: list[dict[str, str]]) -> str:
    return sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]
