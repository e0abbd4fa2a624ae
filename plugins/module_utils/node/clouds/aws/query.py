"""AWS's query protocol (EC2, load balancing, Auto Scaling), signed with the instance's own identity."""

import re
import ssl
from http import HTTPStatus
from urllib.parse import urlencode
from xml.etree import ElementTree

from ....common.errors import SlipwayError
from ....common.web import Server
from .metadata import Metadata
from .signing import FORM, sign

UNREADABLE = "unreadable"
_NAMESPACE = re.compile(rb' xmlns="[^"]*"')
_THROTTLED = ("RequestLimitExceeded", "Throttling", "ThrottlingException")


class QueryError(SlipwayError):
    def __init__(self, endpoint: str, action: str, status: int, answer: ElementTree.Element) -> None:
        self.code = answer.findtext(".//Code", str(status))
        self.is_transient = is_transient(status, self.code)
        super().__init__(f"{endpoint} answered {action} with {self.code}: {answer.findtext('.//Message', '')}")


def is_transient(status: int, code: str) -> bool:
    """Whether the same request may well succeed in a moment."""
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS or code in _THROTTLED


def parse_xml(body: bytes) -> ElementTree.Element:
    """Return the root, without its namespace; or an empty element for what is not XML."""
    try:
        return ElementTree.fromstring(_NAMESPACE.sub(b"", body, count=1))
    except ElementTree.ParseError:
        return ElementTree.Element(UNREADABLE)


class QueryClient:
    def __init__(self, metadata: Metadata, region: str, endpoint: str, service: str, version: str, proxy: str) -> None:
        self._metadata = metadata
        self._region = region
        self._service = service
        self._version = version
        self.endpoint = endpoint
        self._server = Server(endpoint, ssl.create_default_context(), proxy=proxy)

    def call(self, action: str, parameters: dict[str, str]) -> ElementTree.Element:
        body = urlencode({"Action": action, "Version": self._version, **parameters}).encode()
        credentials = self._metadata.credentials()
        headers = sign(credentials, self._region, self._service, "POST", self.endpoint, {"Content-Type": FORM}, body)
        status, answer = self._server.request("POST", "/", body, headers)
        root = parse_xml(answer)
        if status != HTTPStatus.OK or root.tag == UNREADABLE:
            raise QueryError(self.endpoint, action, status, root)
        return root
