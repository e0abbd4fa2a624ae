"""The EC2 calls that a control-plane member makes with its own identity."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlencode
from xml.etree import ElementTree

from ..errors import SlipwayError
from ..web import Server
from .metadata import Metadata
from .signing import FORM, sign

API_VERSION = "2016-11-15"


class Ec2Error(SlipwayError):
    def __init__(self, action: str, code: str, message: str) -> None:
        super().__init__(f"ec2:{action} failed with {code}: {message}")
        self.code = code


@dataclass(frozen=True)
class Instance:
    id: str
    state: str
    machine_type: str
    zone: str
    profile_arn: str
    private_name: str
    addresses: tuple[str, ...]
    checks_source: bool
    tags: dict[str, str]


def parse_xml(body: bytes) -> ElementTree.Element:
    """Return the root, with namespaces dropped; or an empty element for what is not XML."""
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError:
        return ElementTree.Element("unreadable")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


class Ec2:
    def __init__(self, metadata: Metadata, region: str, endpoint: str) -> None:
        self._metadata, self._region = metadata, region
        self._server = Server(endpoint, ssl.create_default_context())

    def call(self, action: str, parameters: dict[str, str]) -> ElementTree.Element:
        body = urlencode({"Action": action, "Version": API_VERSION, **parameters}).encode()
        credentials = self._metadata.credentials()
        headers = sign(credentials, self._region, "ec2", "POST", self._server.url, {"Content-Type": FORM}, body)
        status, answer = self._server.request("POST", "/", body, headers)
        root = parse_xml(answer)
        if status != 200 or root.tag == "unreadable":
            raise Ec2Error(action, root.findtext(".//Code", str(status)), root.findtext(".//Message", ""))
        return root

    def find(self, action: str, items: str, name: str, values: list[str]) -> Iterator[ElementTree.Element]:
        """Yield the items, from every page, that one filter selects."""
        parameters = {"Filter.1.Name": name, **{f"Filter.1.Value.{n}": value for n, value in enumerate(values, 1)}}
        while True:
            page = self.call(action, parameters)
            yield from page.findall(items)
            parameters["NextToken"] = page.findtext("nextToken", "")
            if not parameters["NextToken"]:
                return

    def instances(self, name: str, values: list[str]) -> list[Instance]:
        items = self.find("DescribeInstances", "reservationSet/item/instancesSet/item", name, values)
        return [_instance(item) for item in items]


def _instance(item: ElementTree.Element) -> Instance:
    addresses = (item.findtext(name) for name in ("privateIpAddress", "ipv6Address", "ipAddress"))
    return Instance(
        id=item.findtext("instanceId", ""),
        state=item.findtext("instanceState/name", ""),
        machine_type=item.findtext("instanceType", ""),
        zone=item.findtext("placement/availabilityZone", ""),
        profile_arn=item.findtext("iamInstanceProfile/arn", ""),
        private_name=item.findtext("privateDnsName", ""),
        addresses=tuple(address for address in addresses if address),
        checks_source=item.findtext("sourceDestCheck", "").lower() != "false",
        tags={tag.findtext("key", ""): tag.findtext("value", "") for tag in item.findall("tagSet/item")},
    )
