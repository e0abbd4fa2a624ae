"""Finding a hosted zone by its id, its name, or a name inside it."""

from __future__ import annotations

from ...common.errors import SlipwayError
from ..errors import ignoring
from ..placeholders import is_placeholder
from ..session import Aws, Json
from .model import Zone
from .names import canonical, is_within


class ZoneNotFound(SlipwayError):
    """No hosted zone fits."""


def find_zone(
    aws: Aws,
    *,
    zone_id: str | None = None,
    name: str | None = None,
    containing: str | None = None,
    private: bool | None = None,
    vpc_id: str | None = None,
) -> Zone:
    """Return the zone with that id, or that name, or the longest name that `containing` ends with.

    `private` narrows the choice to one kind, and `vpc_id` to the private zones associated with that VPC. A VPC that
    is still a placeholder has no associations to go by, so every private zone is then a candidate.
    """
    if vpc_id and private is False:
        raise SlipwayError("A VPC selects a private zone, but a public one is asked for. Leave one of the two out.")
    private = True if vpc_id else private
    vpc_id = None if is_placeholder(vpc_id) else vpc_id
    if zone_id:
        zones = _by_id(aws, zone_id, vpc_id)
        wanted = f"with the id {zone_id}"
    elif name:
        zones = _by_vpc(aws, vpc_id) if vpc_id else _by_name(aws, canonical(name))
        zones = [zone for zone in zones if zone.name == canonical(name)]
        wanted = f"named {name}"
    elif containing:
        if vpc_id:
            zones = _by_vpc(aws, vpc_id)
        else:
            zones = [_zone(zone) for zone in aws.pages("route53", "list_hosted_zones", "HostedZones")]
        zones = [zone for zone in zones if is_within(canonical(containing), zone.name)]
        wanted = f"for {containing}"
    else:
        raise SlipwayError("No hosted zone is named. Give its name or its id.")

    fitting = [zone for zone in zones if private in (None, zone.private)]
    if not fitting:
        kind = {None: "", True: "private ", False: "public "}[private]
        place = f"associated with {vpc_id}" if vpc_id else "in this AWS account"
        others = f" There is {_listed(zones)}." if zones else ""
        raise ZoneNotFound(f"There is no {kind}hosted zone {wanted} {place}.{others} Create it, or name another zone.")
    longest = max(len(zone.name) for zone in fitting)
    best = [zone for zone in fitting if len(zone.name) == longest]
    if len(best) > 1:
        raise SlipwayError(
            f"There is more than one hosted zone {wanted}: {_listed(best)}. Name the right one by its id."
        )
    return best[0]


def _by_id(aws: Aws, zone_id: str, vpc_id: str | None) -> list[Zone]:
    with ignoring("NoSuchHostedZone"):
        answer = aws.call("route53", "get_hosted_zone", Id=zone_id)
        if vpc_id is None or any(vpc["VPCId"] == vpc_id for vpc in answer.get("VPCs", ())):
            return [_zone(answer["HostedZone"])]
    return []


def _by_name(aws: Aws, name: str) -> list[Zone]:
    """List the zones from this name on. The listing runs on through all other zones, so stop once it is past."""
    zones: list[Zone] = []
    start: Json = {"DNSName": f"{name}."}
    while True:
        page = aws.call("route53", "list_hosted_zones_by_name", **start)
        zones += map(_zone, page["HostedZones"])
        if not page.get("IsTruncated") or canonical(page["NextDNSName"]) != name:
            return zones
        start = {"DNSName": page["NextDNSName"], "HostedZoneId": page["NextHostedZoneId"]}


def _by_vpc(aws: Aws, vpc_id: str) -> list[Zone]:
    if not aws.region:
        raise SlipwayError(f"The region of {vpc_id} is not known. Give the region option, or set AWS_REGION.")
    zones: list[Zone] = []
    token = None
    while True:
        page = aws.call("route53", "list_hosted_zones_by_vpc", VPCId=vpc_id, VPCRegion=aws.region, NextToken=token)
        for summary in page["HostedZoneSummaries"]:
            zones.append(Zone(_bare(summary["HostedZoneId"]), canonical(summary["Name"]), private=True))
        token = page.get("NextToken")
        if not token:
            return zones


def _zone(zone: Json) -> Zone:
    private = zone.get("Config", {}).get("PrivateZone", False)
    return Zone(_bare(zone["Id"]), canonical(zone["Name"]), private, zone.get("ResourceRecordSetCount"))


def _bare(zone_id: str) -> str:
    return zone_id.rpartition("/")[2]


def _listed(zones: list[Zone]) -> str:
    return ", ".join(f"{zone.id} ({'private' if zone.private else 'public'})" for zone in zones)
