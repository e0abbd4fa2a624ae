"""The lab's own calls to OpenStack, as plain JSON."""

from collections.abc import Mapping
from typing import Any

from keystoneauth1 import exceptions, session
from keystoneauth1.identity import v3

from slipway_lab.errors import LabError
from slipway_lab.openstack import catalog

MICROVERSIONS = {"nova": "compute 2.92", "cinder": "volume 3.60"}
PREFIXES = {"neutron": "/v2.0", "glance": "/v2", "octavia": "/v2/lbaas", "designate": "/v2"}


class Client:
    def __init__(self, user: str, ports: Mapping[str, int]) -> None:
        self._ports = ports
        login: dict[str, Any] = catalog.login(user, catalog.url("keystone", ports))
        self._session = session.Session(v3.Password(**login), timeout=600)

    @property
    def project(self) -> str:
        return str(self._session.get_project_id())

    def call(self, service: str, method: str, path: str, body: Any = None, **headers: str) -> Any:
        base = catalog.url(service, self._ports) + PREFIXES.get(service, "")
        base = base.replace("$(project_id)s", self.project)
        if service in MICROVERSIONS:
            headers["OpenStack-API-Version"] = MICROVERSIONS[service]
        payload: dict[str, Any] = {"json": body}
        if isinstance(body, bytes):
            payload, headers["Content-Type"] = {"data": body}, "application/octet-stream"
        try:
            response = self._session.request(f"{base}/{path}", method, headers=headers, log=False, **payload)
        except exceptions.ClientException as error:
            detail = getattr(getattr(error, "response", None), "text", "")
            raise LabError(f"{service}: {method} {path}: {error} {detail[:500]}") from error
        return response.json() if response.content and "json" in response.headers.get("Content-Type", "") else None

    def all(self, service: str, path: str, key: str = "", **headers: str) -> list[Any]:
        """Return a list, which is under the name that its path begins with unless `key` says otherwise."""
        key = key or path.partition("?")[0].partition("/")[0].replace("-", "_")
        return list(self.call(service, "GET", path, **headers)[key])
