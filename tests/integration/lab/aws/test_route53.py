from typing import Any

import pytest
from slipway_lab.cloud.testing import RunningCloud

from integration.lab.aws.support import Json, Network, refused


def record(name: str, kind: str = "A", *values: str) -> Json:
    return {
        "Name": name,
        "Type": kind,
        "TTL": 60,
        "ResourceRecords": [{"Value": each} for each in values or ["10.0.0.1"]],
    }


class Zone:
    def __init__(self, cloud: RunningCloud, name: str = "example.com") -> None:
        self.client = cloud.client("route53")
        self.id = self.client.create_hosted_zone(Name=name, CallerReference=name)["HostedZone"]["Id"]

    def change(self, **record_sets: list[Json]) -> Any:
        changes = [
            {"Action": action.upper(), "ResourceRecordSet": each}
            for action, sets in record_sets.items()
            for each in sets
        ]
        return self.client.change_resource_record_sets(HostedZoneId=self.id, ChangeBatch={"Changes": changes})

    def records(self) -> list[Json]:
        pages = self.client.get_paginator("list_resource_record_sets").paginate(HostedZoneId=self.id)
        return [each for each in pages.search("ResourceRecordSets") if each["Type"] not in ("NS", "SOA")]


@pytest.fixture
def zone(cloud: RunningCloud) -> Zone:
    return Zone(cloud)


@pytest.mark.parametrize(
    "bad",
    [
        record("notexample.com"),
        record("example.com", "CNAME", "a.example.org"),
        record("good.example.com", "CNAME", "a.example.org"),
        record("a.example.com", "A", "nope"),
        record("a.example.com", "TXT", "unquoted"),
        record("a.example.com", "TXT", f'"{"t" * 256}"'),
        record("a.example.com", "TXT", *(f'"{number:0250}"' for number in range(130))),
        record(f"{'l' * 64}.example.com"),
    ],
)
def test_one_bad_record_refuses_the_batch(zone: Zone, bad: Json) -> None:
    with refused("InvalidChangeBatch"):
        zone.change(create=[record("good.example.com"), bad])
    assert zone.records() == []


def test_create_and_delete_must_match_what_is_there(zone: Zone) -> None:
    zone.change(create=[record("a.example.com", "A", "10.0.0.1", "10.0.0.2")])
    for action in ("create", "delete"):
        with refused("InvalidChangeBatch"):
            zone.change(**{action: [record("a.example.com")]})
    with refused("HostedZoneNotEmpty"):
        zone.client.delete_hosted_zone(Id=zone.id)
    name = record("a.example.com.", "CNAME", "b.example.com")
    zone.change(delete=[record("a.example.com", "A", "10.0.0.2", "10.0.0.1")], create=[name])
    assert zone.records() == [name]


def test_names_are_stored_as_aws_spells_them(zone: Zone) -> None:
    zone.change(upsert=[record("*.W.Example.com")])
    zone.change(upsert=[record("\\052.w.example.com.", "A", "10.0.0.2")])
    assert zone.records() == [record("\\052.w.example.com.", "A", "10.0.0.2")]


def test_an_alias_needs_a_real_target_in_its_zone(net: Network, zone: Zone) -> None:
    balancer = net.new_balancer("API")
    target = {
        "DNSName": balancer["DNSName"],
        "HostedZoneId": balancer["CanonicalHostedZoneId"],
        "EvaluateTargetHealth": False,
    }
    alias = {"Name": "api.example.com", "Type": "A", "AliasTarget": target}
    with refused("InvalidInput"):
        zone.change(create=[alias | {"TTL": 60}])
    for wrong in ({"HostedZoneId": "ZOTHER"}, {"DNSName": "gone.elb.eu-west-1.amazonaws.com"}):
        with refused("InvalidChangeBatch"):
            zone.change(create=[alias | {"AliasTarget": target | wrong}])
    zone.change(create=[alias])
    assert zone.records()[0]["AliasTarget"]["DNSName"] == f"{balancer['DNSName'].lower()}."


def test_pages_hold_300_and_resume_inside_a_weighted_name(cloud: RunningCloud, zone: Zone) -> None:
    zone.change(create=[record("w.example.com") | {"SetIdentifier": str(number), "Weight": 0} for number in range(301)])
    assert (
        len(zone.client.list_resource_record_sets(HostedZoneId=zone.id, MaxItems="1000")["ResourceRecordSets"]) == 300
    )
    assert len({each["SetIdentifier"] for each in zone.records()}) == len(zone.records()) == 301


def test_a_change_is_pending_at_first(slow_cloud: RunningCloud) -> None:
    zone = Zone(slow_cloud)
    change = zone.change(create=[record("a.example.com")])["ChangeInfo"]["Id"]
    assert zone.client.get_change(Id=change)["ChangeInfo"]["Status"] == "PENDING"
    slow_cloud.advance()
    assert zone.client.get_change(Id=change)["ChangeInfo"]["Status"] == "INSYNC"
    with refused("NoSuchChange"):
        zone.client.get_change(Id="CNEVER")


def test_zones_by_name_go_on_past_the_name(cloud: RunningCloud) -> None:
    for name in ("c.com", "a.com", "b.com"):
        client = Zone(cloud, name).client
    assert [each["Name"] for each in client.list_hosted_zones_by_name(DNSName="b.com")["HostedZones"]] == [
        "b.com.",
        "c.com.",
    ]
    with refused("HostedZoneAlreadyExists"):
        Zone(cloud, "a.com")


def test_a_vpc_has_one_private_zone_of_a_name(net: Network) -> None:
    client, settings = (
        net.cloud.client("route53"),
        {"Name": "a.com", "VPC": {"VPCId": net.vpc, "VPCRegion": "eu-west-1"}},
    )
    made = client.create_hosted_zone(**settings, CallerReference="1")["HostedZone"]
    assert client.get_hosted_zone(Id=made["Id"])["VPCs"] == [settings["VPC"]]
    with refused("ConflictingDomainExists"):
        client.create_hosted_zone(**settings, CallerReference="2")
