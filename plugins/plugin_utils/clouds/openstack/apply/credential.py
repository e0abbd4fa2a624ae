"""The members' application credential. Keystone shows a secret once, so the store keeps it, beside the CAs."""

from __future__ import annotations

import json
import secrets
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path
from typing import Any

from .....module_utils.common.changes import Change
from .....module_utils.common.errors import SlipwayError
from .....module_utils.common.store import layout
from .....module_utils.common.store.base import Store, read_record, record_text
from .....module_utils.node.clouds.openstack import api as of_members
from ....core import references
from ....core.settings import Settings
from ....manifest.egress import certificates_in
from ....manifest.spec import Cluster
from ..connection import IDENTITY, Api, Json
from ..manifest.spec import openstack_spec
from ..model.names import cluster_tag
from .context import OpenStackContext

# Members never get these, whoever the operator is.
POWERFUL_ROLES = ("admin", "manager", "service", "load-balancer_admin", "reselleradmin")


def credentials_of(api: Api, cluster: str) -> list[Json]:
    """Only those that this operator has made: each belongs to a user."""
    found = api.listed(IDENTITY, credentials_path(api), "application_credentials")
    return [one for one in found if one["description"] == cluster_tag(cluster) and one["project_id"] == api.project]


def credentials_path(api: Api) -> str:
    return f"/users/{api.access.user_id}/application_credentials"


def log_in(api: Api, credential: Json) -> Json | None:
    """Return its token, or None if Keystone refuses it."""
    way = "application_credential"
    identity = {"methods": [way], way: {"id": credential.get("id"), "secret": credential.get("secret")}}
    refused = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.NOT_FOUND)
    request = {"json": {"auth": {"identity": identity}}, "authenticated": False, "log": False}
    answer = api.send(IDENTITY, "POST", "/auth/tokens?nocatalog", tolerate=refused, **request)
    return None if answer.status_code in refused else dict(answer.json()["token"])


def has_access_rules(store: Store) -> bool:
    """Return False if the stored credential was made without any."""
    return (read_record(store, layout.CLOUD_CREDENTIAL) or {}).get("rules") != _digest([])


class MemberCredential:
    def __init__(self, api: Api, cluster: Cluster, settings: Settings, store: Store) -> None:
        self._api = api
        self._cluster = cluster
        self._store = store
        self._rules = _access_rules(cluster, settings)
        self._stored = read_record(store, layout.CLOUD_CREDENTIAL) or {}
        self._usable = self._given(settings) or self._kept()
        if not self._usable and self._operators_own().get("restricted"):
            raise SlipwayError(
                "You have logged in with a restricted application credential, which cannot make the members' own. "
                "Log in another way for one run; or make one for them, and give it in slipway_openstack as "
                "member_credential_id and member_credential_secret."
            )

    def text(self) -> bytes:
        return record_text({**self._usable, **self._way_in()})

    def ensure(self, run: OpenStackContext) -> None:
        if not self._usable and run.creates("application_credential", self._cluster.name):
            self._usable = self._create()
        if self._usable:
            run.values[references.CREDENTIAL] = self._usable["id"]
        record = json.loads(self.text())
        if record != self._stored and run.makes(
            Change("update" if self._stored else "create", "state", "members' credential")
        ):
            self._store.put(layout.CLOUD_CREDENTIAL, self.text())
            self._stored = record

    def _operators_own(self) -> Json:
        """The application credential that the operator has logged in with, if any."""
        auth: Any = self._api.sdk.session.auth
        return dict(json.loads(auth.get_auth_state())["body"]["token"].get("application_credential", {}))

    def _given(self, settings: Settings) -> Json:
        given = {key: settings.openstack.get(f"member_credential_{key}", "") for key in ("id", "secret")}
        if not any(given.values()):
            return {}
        if given["id"] == self._operators_own().get("id"):
            raise SlipwayError(
                "member_credential_id is the one that you have logged in with. Make the members their own."
            )
        token = log_in(self._api, given)
        if token is None or token["project"]["id"] != self._api.project:
            raise SlipwayError("Keystone refuses member_credential_id and its secret for this project. Correct them.")
        if not token["application_credential"]["restricted"]:
            raise SlipwayError("member_credential_id is unrestricted, so it could make others. Give a restricted one.")
        return given

    def _kept(self) -> Json:
        """One that the user gave has no rules on record, and stays for as long as it works."""
        kept: Json = {key: self._stored[key] for key in ("id", "secret", "rules") if key in self._stored}
        fits = kept.get("rules", _digest(self._rules)) == _digest(self._rules)
        return kept if kept and fits and log_in(self._api, kept) else {}

    def _create(self) -> Json:
        api = self._api
        cluster = self._cluster.name
        # The members work with the last one until they get this. Any other is left from a run that was cut off.
        for old in credentials_of(api, cluster):
            if old["id"] != self._stored.get("id"):
                api.delete(IDENTITY, f"{credentials_path(api)}/{old['id']}")
        roles = [{"name": name} for name in api.access.role_names if name.lower() not in POWERFUL_ROLES]
        if not roles:
            raise SlipwayError(
                "You have only administrators' roles here, which members must not get. Get the role member."
            )
        fields: Json = {
            "name": f"slipway-{cluster}"[:240] + f"-{secrets.token_hex(4)}",
            "description": cluster_tag(cluster),
        }
        fields |= {"roles": roles, "unrestricted": False, **({"access_rules": self._rules} if self._rules else {})}
        answer = api.send(IDENTITY, "POST", credentials_path(api), json={"application_credential": fields}, log=False)
        made = answer.json()["application_credential"]
        return {"id": made["id"], "secret": made["secret"], "rules": _digest(self._rules)}

    def _way_in(self) -> Json:
        config = self._api.sdk.config
        verify, _ = config.get_requests_verify_args()
        return {
            "auth_url": openstack_spec(self._cluster).endpoints["identity"],
            "region": config.get_region_name() or "",
            "interface": config.get_interface() or "public",
            "ca_bundle": certificates_in(verify) if isinstance(verify, str) and Path(verify).is_file() else "",
            "insecure": openstack_spec(self._cluster).insecure,
        }


def _access_rules(cluster: Cluster, settings: Settings) -> list[dict[str, str]]:
    if not settings.access_rules:
        return []
    rules = of_members.ACCESS_RULES + of_members.ADDON_ACCESS_RULES * settings.cloud_controller
    if cluster.store.scheme == "swift":
        rules += of_members.store_access_rules(cluster.store.bucket, cluster.store.path)
    return rules


def _digest(rules: list[dict[str, str]]) -> str:
    return sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()[:16]
