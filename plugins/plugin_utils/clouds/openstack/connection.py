"""OpenStack's APIs. The SDK finds the credentials, logs in and discovers versions; the calls are plain JSON."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ....module_utils.common.errors import SlipwayError
from ...core.reading import once, read_afresh
from ...core.settings import Settings

Json = dict[str, Any]

IDENTITY = "identity"
COMPUTE = "compute"
NETWORK = "network"
IMAGE = "image"
VOLUME = "block_storage"
BALANCER = "load_balancer"
DNS = "dns"
OBJECTS = "object_store"
TITLES = {
    IDENTITY: "Keystone",
    COMPUTE: "Nova",
    NETWORK: "Neutron",
    IMAGE: "Glance",
    VOLUME: "Cinder",
    BALANCER: "Octavia",
    DNS: "Designate",
    OBJECTS: "Swift",
}
# The Pike release's microversion, which has soft affinity and servers that name their flavor.
NOVA_VERSION = {"X-OpenStack-Nova-API-Version": "2.53"}
# The two POSTs that change nothing: a path of Keystone's, and an action of a server.
TRY_LOGIN = "/auth/tokens?nocatalog"
READ_CONSOLE: Json = {"os-getConsoleOutput": {}}
REQUEST_SECONDS = 120
RETRIES = 4
_TRANSIENT = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)
_HOW_TO_LOG_IN = "Source the project's openrc file, or name a cloud of clouds.yaml in OS_CLOUD."


class OpenStackError(SlipwayError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, settings: Settings, region: str = "", *, insecure: bool = False) -> None:
        try:
            import openstack
        except ImportError:
            message = "openstacksdk is not installed for the Python that runs Ansible. Run `pip install openstacksdk`."
            raise SlipwayError(message) from None
        options: Json = {"api_timeout": REQUEST_SECONDS}
        if region:
            options["region_name"] = region
        if insecure:
            options["insecure"] = True
            # The manifest asks for this, and the warning would come with each call.
            warnings.filterwarnings("ignore", "Unverified HTTPS request")
        with _failures_named("Logging in to OpenStack", _HOW_TO_LOG_IN):
            self.sdk = openstack.connect(cloud=settings.openstack.get("cloud"), app_name="slipway", **options)
            self.access: Any = self.sdk.session.auth.get_access(self.sdk.session)  # type: ignore[union-attr]
        if not self.access.project_id:
            raise SlipwayError(f"The OpenStack credentials name no project. {_HOW_TO_LOG_IN}")
        self.project: str = self.access.project_id
        self._proxies: dict[str, Any] = {}
        self._lock = threading.Lock()

    def url_of(self, service_type: str) -> str:
        """Return a service's URL, or an empty string if the catalog lacks it."""
        return str(self.sdk.config.get_endpoint_from_catalog(service_type) or "")

    def send(self, service: str, method: str, path: str, *, tolerate: tuple[int, ...] = (), **request: Any) -> Any:
        """Return the response. A POST is sent once, since a second could create a duplicate."""
        only_reads = method in ("GET", "HEAD") or path == TRY_LOGIN or request.get("json") == READ_CONSOLE
        if not only_reads:
            read_afresh()
        retries = 0 if method == "POST" else RETRIES
        request["headers"] = {**(NOVA_VERSION if service == COMPUTE else {}), **request.get("headers", {})}
        with _failures_named(f"{TITLES[service]}: {method} {path}"):
            response = self._proxy(service).request(
                path,
                method,
                raise_exc=False,
                connect_retries=retries,
                status_code_retries=RETRIES,
                retriable_status_codes=_TRANSIENT if retries else _TRANSIENT[:1],
                **request,
            )
        if response.status_code >= HTTPStatus.BAD_REQUEST and response.status_code not in tolerate:
            message = f"{TITLES[service]} refuses {method} {path} ({response.status_code}): {_reason(response)}"
            raise OpenStackError(message, response.status_code)
        return response

    def call(self, service: str, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        response = self.send(service, method, path, json=body, params=query)
        return dict(response.json()) if response.content else {}

    def find(self, service: str, path: str) -> Json | None:
        def read() -> Json | None:
            response = self.send(service, "GET", path, tolerate=(HTTPStatus.NOT_FOUND,))
            return None if response.status_code == HTTPStatus.NOT_FOUND else dict(response.json())

        return once((self, service, path), read)

    def delete(self, service: str, path: str, **query: Any) -> None:
        self.send(service, "DELETE", path, params=query, tolerate=(HTTPStatus.NOT_FOUND,))

    def listed(self, service: str, path: str, key: str, **query: Any) -> list[Json]:
        """Return the items of all pages."""
        return once((self, service, path, key, repr(query)), partial(self._pages, service, path, key, **query))

    def _pages(self, service: str, path: str, key: str, /, **query: Any) -> list[Json]:
        """Only a link's marker is used: behind a proxy, its host may be wrong."""
        items: list[Json] = []
        while True:
            page = self.call(service, "GET", path, **query)
            items += page[key]
            marker = dict(parse_qsl(urlsplit(_next_page(page, key)).query)).get("marker")
            if not marker or not page[key]:
                return items
            query["marker"] = marker

    def _proxy(self, service: str) -> Any:
        with self._lock:
            if service not in self._proxies:
                self._proxies[service] = getattr(self.sdk, service)
            return self._proxies[service]


@contextmanager
def _failures_named(what: str, advice: str = "") -> Iterator[None]:
    from keystoneauth1.exceptions import ClientException
    from openstack.exceptions import SDKException
    from yaml import YAMLError

    try:
        yield
    except YAMLError:
        # The parser's own message could quote a password.
        raise OpenStackError(f"{what} failed: clouds.yaml or secure.yaml is not valid YAML. Correct it.") from None
    except (ClientException, SDKException, OSError) as error:
        raise OpenStackError(f"{what} failed: {str(error).rstrip('.')}. {advice}".rstrip()) from None


def _next_page(page: Json, key: str) -> str:
    """Return the link to the next page. Glance has `next`, Designate and Keystone `links`, the rest `KEY_links`."""
    links = [link["href"] for link in page.get(f"{key}_links", []) if link["rel"] == "next"]
    return str(page.get("next") or page.get("links", {}).get("next") or next(iter(links), ""))


def _reason(response: Any) -> str:
    try:
        body = dict(response.json())
    except (ValueError, TypeError):
        return " ".join(response.text.split())[:300]
    inner = next((value for value in body.values() if isinstance(value, dict) and "message" in value), body)
    return " ".join(str(inner.get("message") or inner.get("faultstring") or body).split())[:500]
