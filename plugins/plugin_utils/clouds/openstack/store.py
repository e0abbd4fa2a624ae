"""The state store, as the operator of an OpenStack cluster reaches it: on Swift, on S3 or in a folder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import md5
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.base import OperatorStore
from ....module_utils.common.store.folder import FolderStore
from ...core.findings import Findings
from ...core.settings import Settings
from ...manifest.spec import StoreLocation
from ...provider.store_checks import FIELD, RemoteStore, warn_of_no_versions
from .connection import OBJECTS, Api

if TYPE_CHECKING:
    from ....module_utils.aws.session import Aws

# Any replica may answer, and one may be behind.
_NEWEST = {"X-Newest": "true"}
_S3_VARIABLES = {"endpoint_url": "S3_ENDPOINT", "access_key": "S3_ACCESS_KEY_ID", "secret_key": "S3_SECRET_ACCESS_KEY"}


class SwiftStore(RemoteStore):
    def __init__(self, api: Api, location: StoreLocation) -> None:
        self.url = location.url
        self._api = api
        self._location = location
        container = location.bucket
        headers = container_headers(api, container)
        if headers is None:
            advice = f"Create it (`openstack container create {container}`), or correct its name."
            raise SlipwayError(f"The container {container} does not exist. {advice}")
        self._headers = headers

    def inspect(self, findings: Findings) -> None:
        """Report a public or unversioned container. Swift shows its ACLs only to its owners."""
        container = self._location.bucket
        for right in ("read", "write"):
            if is_public_acl(self._headers.get(f"X-Container-{right.title()}", "")):
                message = (
                    f"Anyone can {right} the container {container}, and the state store holds the cluster's keys. "
                    f"Make it private: take the public entry out of its {right} ACL. If the keys have been there "
                    "meanwhile, rotate them."
                )
                findings.error("public-store", FIELD, message)
        has_archive = "X-History-Location" in self._headers or "X-Versions-Location" in self._headers
        if not has_archive and self._headers.get("X-Versions-Enabled", "").lower() != "true":
            archive = archive_of(container)
            command = f"swift post {archive}; swift post -H 'X-History-Location: {archive}' {container}"
            warn_of_no_versions(findings, f"The container {container}", command)

    def location_for_control_plane(self) -> dict[str, str]:
        return {"swift": self._api.url_of("object-store").rstrip("/") + self._object("").rstrip("/")}

    def written_at(self, path: str) -> datetime:
        answer = self._api.send(OBJECTS, "HEAD", self._object(path))
        # Swift rounds Last-Modified up, which could put it after a volume that was made next.
        return datetime.fromtimestamp(int(float(answer.headers.get("X-Timestamp", 0))), UTC)

    def _download(self, path: str) -> bytes | None:
        absent = HTTPStatus.NOT_FOUND
        answer = self._api.send(OBJECTS, "GET", self._object(path), headers=_NEWEST, log=False, tolerate=(absent,))
        return None if answer.status_code == absent else bytes(answer.content)

    def put(self, path: str, data: bytes, *, replace: bool = True) -> bool:
        headers = {"ETag": md5(data, usedforsecurity=False).hexdigest()}
        if not replace:
            headers["If-None-Match"] = "*"
        exists = HTTPStatus.PRECONDITION_FAILED
        url = self._object(path)
        answer = self._api.send(OBJECTS, "PUT", url, data=data, headers=headers, log=False, tolerate=(exists,))
        return bool(answer.status_code != exists)

    def delete(self, path: str) -> None:
        self._api.delete(OBJECTS, self._object(path))

    def _object(self, path: str) -> str:
        return quote(f"/{self._location.bucket}/{self._location.path}/{path}")

    def neighbours(self) -> list[str]:
        parent = self._location.parent
        names = self._names(prefix=parent, delimiter="/")
        return [name.removeprefix(parent).rstrip("/") for name in names if name.endswith("/")]

    def _names(self, **query: str) -> list[str]:
        names: list[str] = []
        query["format"] = "json"
        while True:
            answer = self._api.send(OBJECTS, "GET", f"/{self._location.bucket}", params=query, headers=_NEWEST)
            page = [entry.get("subdir") or entry["name"] for entry in answer.json()] if answer.content else []
            if not page:
                return names
            names += page
            query["marker"] = page[-1]

    def list(self, folder: str) -> list[str]:
        root = f"{self._location.path}/"
        return [name.removeprefix(root) for name in self._names(prefix=root + (folder and f"{folder}/"))]


def container_headers(api: Api, container: str) -> Mapping[str, str] | None:
    """Return None if the container does not exist."""
    if not api.url_of("object-store"):
        raise SlipwayError("The cloud's catalog has no object store. Keep the state in s3:// or file://.")
    answer = api.send(OBJECTS, "HEAD", f"/{container}", tolerate=(HTTPStatus.NOT_FOUND,))
    return None if answer.status_code == HTTPStatus.NOT_FOUND else answer.headers


def archive_of(container: str) -> str:
    """Return the name of the container for its old versions."""
    return f"{container}-versions"


def is_public_acl(acl: str) -> bool:
    """Return whether an ACL admits every user (`*:*`) or a referrer, which anyone can send. `.r:-` denies one."""
    entries = [entry.strip() for entry in acl.split(",")]
    return any(entry == "*:*" or (entry.startswith(".r:") and not entry.startswith(".r:-")) for entry in entries)


def _with_s3_variables(settings: Settings) -> Settings:
    """Fill in what `slipway_aws` leaves out from kOps' S3_* variables."""
    variables = {key: os.environ.get(name) for key, name in _S3_VARIABLES.items()}
    given = {key: value for source in (variables, settings.aws) for key, value in source.items() if value}
    return replace(settings, aws=given)


def connect_to_s3(settings: Settings) -> Aws:
    # Only a cluster that uses S3 needs boto3.
    from ..aws.connection import connect

    region = os.environ.get("S3_REGION") or os.environ.get("AWS_REGION") or "us-east-1"
    return connect(_with_s3_variables(settings), region)


def open_store(api: Api, settings: Settings, location: StoreLocation) -> OperatorStore:
    if location.scheme == "swift":
        return SwiftStore(api, location)
    if location.scheme == "file":
        return FolderStore(Path(location.path))
    return open_s3_store(settings, location)


def open_s3_store(settings: Settings, location: StoreLocation) -> OperatorStore:
    # These import boto3 too.
    from ..aws import connection, store

    # A bucket that names another region is connected to again, with these.
    settings = _with_s3_variables(settings)
    s3 = connect_to_s3(settings)
    # Only AWS has accounts that a bucket can be checked against.
    if ".amazonaws.com" in s3.client("s3").meta.endpoint_url:
        return store.open_store(s3, settings, location, connection.account_of(s3))
    return store.open_store(s3, settings, location, "")
