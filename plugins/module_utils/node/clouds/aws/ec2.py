"""The EC2 calls that a node makes with its own identity."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree

from ....common import tags
from ...controller.cloud import CloudInstance
from .metadata import Metadata
from .query import QueryClient


@dataclass(frozen=True)
class Instance(CloudInstance):
    profile_arn: str
    private_name: str
    checks_source: bool


class Ec2(QueryClient):
    def __init__(self, metadata: Metadata, region: str, endpoint: str, proxy: str) -> None:
        super().__init__(metadata, region, endpoint, "ec2", "2016-11-15", proxy)

    def find(self, action: str, items: str, name: str, values: list[str]) -> Iterator[ElementTree.Element]:
        """Yield the items, from every page, that one filter selects."""
        parameters = {"Filter.1.Name": name, **{f"Filter.1.Value.{n}": value for n, value in enumerate(values, 1)}}
        while True:
            page = self.call(action, parameters)
            yield from page.findall(items)
            parameters["NextToken"] = page.findtext("nextToken", "")
            if not parameters["NextToken"]:
                return

    def instances(self, ids: list[str]) -> list[Instance]:
        """Describe instances by filter, since one unknown id in a list of ids would fail the whole call."""
        items = self.find("DescribeInstances", "reservationSet/item/instancesSet/item", "instance-id", ids)
        return [_instance(item) for item in items]


def _instance(item: ElementTree.Element) -> Instance:
    addresses = (item.findtext(name) for name in ("privateIpAddress", "ipv6Address", "ipAddress"))
    tagged = {tag.findtext("key", ""): tag.findtext("value", "") for tag in item.findall("tagSet/item")}
    return Instance(
        id=item.findtext("instanceId", ""),
        state=item.findtext("instanceState/name", ""),
        machine_type=item.findtext("instanceType", ""),
        zone=item.findtext("placement/availabilityZone", ""),
        profile_arn=item.findtext("iamInstanceProfile/arn", ""),
        private_name=item.findtext("privateDnsName", ""),
        addresses=tuple(address for address in addresses if address),
        checks_source=item.findtext("sourceDestCheck", "").lower() != "false",
        cluster=tagged.get(tags.CLUSTER, ""),
        group=tagged.get(tags.GROUP, ""),
    )
