"""Hosted zones, and the VPCs that private ones serve."""

from typing import Any

from ... import simulator
from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from . import record_sets
from .changes import new_change, zone_named
from .record_sets import canonical_name, record_sets_of, sort_name


def _zones(call: Call) -> list[Any]:
    return list(simulator.backend("route53", call.region.partition).zones.values())


def _described(call: Call, zone: Any) -> Json:
    return {
        "Id": zone.id,
        "Name": zone.name,
        "CallerReference": zone.caller_reference,
        "Config": zone.config,
        "ResourceRecordSetCount": len(record_sets_of(call.cloud, zone)),
    }


def _serves(zone: Any, vpc_id: str) -> bool:
    return any(vpc["vpc_id"] == vpc_id for vpc in zone.vpcs)


def _check_may_serve(call: Call, name: str) -> None:
    vpc_id, home = call.params["VPC"].get("VPCId"), call.params["VPC"].get("VPCRegion")
    require(home and vpc_id in call.cloud.region(home).ec2.vpcs, "InvalidVPCId", f"There is no VPC {vpc_id} in {home}.")
    twin = any(zone.name == name and _serves(zone, vpc_id) for zone in _zones(call))
    require(not twin, "ConflictingDomainExists", f"{vpc_id} already has a private zone {name}")


@rule("route53", "CreateHostedZone")
def create_hosted_zone(call: Call) -> Json:
    name, config = canonical_name(call.params["Name"], "InvalidDomainName"), call.params.get("HostedZoneConfig", {})
    used = any(zone.caller_reference == call.params["CallerReference"] for zone in _zones(call))
    require(not used, "HostedZoneAlreadyExists", "A zone was already created with this caller reference.", 409)
    private = "VPC" in call.params
    require(private or not config.get("PrivateZone"), "InvalidInput", "A private zone needs a VPC.")
    if private:
        _check_may_serve(call, name)
    return call.forward(Name=name, HostedZoneConfig=config | {"PrivateZone": private}) | {
        "ChangeInfo": new_change(call)
    }


@rule("route53", "DeleteHostedZone")
def delete_hosted_zone(call: Call) -> Json:
    zone = zone_named(call, "Id")
    require(len(record_sets_of(call.cloud, zone)) == 2, "HostedZoneNotEmpty", "The zone has more than its NS and SOA.")
    call.forward()
    record_sets.forget(call.cloud, zone)
    return {"ChangeInfo": new_change(call)}


@rule("route53", "AssociateVPCWithHostedZone")
def associate_vpc(call: Call) -> Json:
    _check_may_serve(call, zone_named(call).name)
    return call.forward() | {"ChangeInfo": new_change(call)}


@rule("route53", "DisassociateVPCFromHostedZone")
def disassociate_vpc(call: Call) -> Json:
    require(
        _serves(zone_named(call), call.params["VPC"].get("VPCId")),
        "VPCAssociationNotFound",
        "No such association.",
        404,
    )
    return call.forward() | {"ChangeInfo": new_change(call)}


@rule("route53", "GetHostedZone")
def get_hosted_zone(call: Call) -> Json:
    return call.forward() | {"HostedZone": _described(call, zone_named(call, "Id"))}


@rule("route53", "ListHostedZones")
def list_hosted_zones(call: Call) -> Json:
    return {"HostedZones": [_described(call, zone) for zone in _zones(call)]}


@rule("route53", "ListHostedZonesByName")
def list_hosted_zones_by_name(call: Call) -> Json:
    name = call.params.get("DNSName")
    start = (sort_name(canonical_name(name, "InvalidDomainName")) if name else "", call.params.get("HostedZoneId", ""))
    by_key = {(sort_name(zone.name), zone.resource_id): zone for zone in _zones(call)}
    zones = [by_key[key] for key in sorted(by_key) if key >= start]
    size = min(int(call.params.get("MaxItems", 100)), call.page_cap or 100)
    more = len(zones) > size
    return {
        "HostedZones": [_described(call, zone) for zone in zones[:size]],
        "DNSName": name,
        "IsTruncated": more,
        "NextDNSName": zones[size].name if more else None,
        "NextHostedZoneId": zones[size].resource_id if more else None,
        "MaxItems": size,
    }
