"""Random changes to the cluster's names."""

from support.packets.cloud import Cloud, Json

PLACEHOLDER = "203.0.113.123"


def _records(cloud: Cloud) -> tuple[str, dict[str, Json]]:
    (zone,) = cloud.route53.list_hosted_zones()["HostedZones"]
    found = cloud.route53.list_resource_record_sets(HostedZoneId=zone["Id"])["ResourceRecordSets"]
    return zone["Id"], {each["Name"]: each for each in found if each["Type"] in ("A", "CNAME")}


def _swap(cloud: Cloud, zone: str, old: Json | None, new: Json | None) -> None:
    changes = [
        {"Action": action, "ResourceRecordSet": one} for action, one in (("DELETE", old), ("CREATE", new)) if one
    ]
    cloud.route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})


def _write(cloud: Cloud, name: str, content: Json | None) -> str:
    zone, records = _records(cloud)
    old, new = records.get(name), content and content | {"Name": name}
    _swap(cloud, zone, old, new)
    cloud.undo.callback(_swap, cloud, zone, new, old)
    values = [each["Value"] for each in (new or {}).get("ResourceRecords", [])]
    return f"record {name} to {', '.join(values) or (new and new['AliasTarget']['DNSName']) or 'nothing'}"


def _plain(kind: str, *values: str) -> Json:
    return {"Type": kind, "TTL": 60, "ResourceRecords": [{"Value": value} for value in values]}


def _name(cloud: Cloud) -> str:
    return cloud.pick(sorted(_records(cloud)[1]))


def delete_record(cloud: Cloud) -> str:
    return _write(cloud, _name(cloud), None)


def point_at_addresses(cloud: Cloud) -> str:
    member, worker = cloud.of("member")[0].address, cloud.of("node")[0].address
    choices = [[member], [member], [member, cloud.unused_address], [worker], [PLACEHOLDER]]
    name = cloud.pick([name for name in sorted(_records(cloud)[1]) if ".internal." in name])
    return _write(cloud, name, _plain("A", *cloud.pick(choices)))


def point_at_a_balancer(cloud: Cloud) -> str:
    alias = cloud.pick([each["AliasTarget"] for each in _records(cloud)[1].values() if "AliasTarget" in each])
    content = cloud.pick([{"Type": "A", "AliasTarget": alias}, _plain("CNAME", alias["DNSName"])])
    return _write(cloud, _name(cloud), content)


def point_at_another_name(cloud: Cloud) -> str:
    name = _name(cloud)
    others = [each for each in sorted(_records(cloud)[1]) if each != name]
    return _write(cloud, name, _plain("CNAME", cloud.pick([*others, f"gone.{cloud.name}."])))


def add_record(cloud: Cloud) -> str:
    return _write(cloud, f"{cloud.pick(['www', 'www.internal'])}.{cloud.name}.", _plain("A", cloud.unused_address))


def toggle_dns_hostnames(cloud: Cloud) -> str:
    old = cloud.ec2.describe_vpc_attribute(VpcId=cloud.vpc, Attribute="enableDnsHostnames")["EnableDnsHostnames"]
    cloud.ec2.modify_vpc_attribute(VpcId=cloud.vpc, EnableDnsHostnames={"Value": not old["Value"]})
    cloud.undo.callback(cloud.ec2.modify_vpc_attribute, VpcId=cloud.vpc, EnableDnsHostnames=old)
    return f"enableDnsHostnames={not old['Value']}"


RECORDS = [
    *(delete_record, point_at_addresses, point_at_addresses, point_at_a_balancer, point_at_another_name),
    *(add_record, toggle_dns_hostnames),
]
