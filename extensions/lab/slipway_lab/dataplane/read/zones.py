"""Route 53."""

from typing import Any

from slipway_lab.dataplane.model import Record, Zone
from slipway_lab.dataplane.read.aws import Aws


def read_zones(aws: Aws) -> list[Zone]:
    return [_zone(aws, zone) for zone in aws.all("route53", "list_hosted_zones", "HostedZones")]


def _zone(aws: Aws, zone: Any) -> Zone:
    private = zone.get("Config", {}).get("PrivateZone", False)
    vpcs = aws.client("route53").get_hosted_zone(Id=zone["Id"]).get("VPCs", []) if private else []
    records = aws.all("route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=zone["Id"])
    return Zone(
        name=_name(zone["Name"]),
        private=private,
        vpcs=tuple(vpc["VPCId"] for vpc in vpcs),
        records=tuple(_record(each) for each in records if each["Type"] in ("A", "CNAME")),
    )


def _record(record: Any) -> Record:
    if alias := record.get("AliasTarget"):
        return Record(_name(record["Name"]), "CNAME", (_name(alias["DNSName"]).removeprefix("dualstack."),))
    values = tuple(_name(each["Value"]) for each in record.get("ResourceRecords", []))
    return Record(_name(record["Name"]), record["Type"], values)


def _name(name: str) -> str:
    return name.lower().rstrip(".").replace("\\052", "*")
