"""Workers that get no host, since a program plays them. To everyone but the data plane they are plain instances."""

from dataclasses import dataclass, field, replace
from datetime import UTC
from typing import Any

from ...calls import Call, Rule
from ...identity import DATA_PLANE
from ...messages import Json
from ...world import Region
from . import inventory

_WORKER_TAG = "k8s.io/role/node"
_GROUP_TAG = "kops.k8s.io/instancegroup"


@dataclass
class StandIns:
    wanted: bool = False
    booted: set[str] = field(default_factory=set)


def _is_stand_in(region: Region, instance: Any) -> bool:
    return instance is not None and _WORKER_TAG in region.ec2.tags.get(instance.id, {})


def listed(region: Region) -> list[Json]:
    """Describe those that are starting or running."""
    instances = inventory.instances(region).values() if region.cloud.state(StandIns).wanted else ()
    return [
        {
            "id": each.id,
            "group": region.ec2.tags[each.id].get(_GROUP_TAG, ""),
            "running": each.state == "running",
            "launched": each.launch_time.replace(tzinfo=UTC).timestamp(),
            "zone": each.availability_zone,
            "private_address": each.private_ip,
            "public_address": each.public_ip,
        }
        for each in instances
        if each.state in ("pending", "running") and _is_stand_in(region, each)
    ]


def routes_a_stand_in(call: Call) -> bool:
    """Whether it is one of the two calls that give a stand-in its pod route, which carries no packet."""
    is_routing = call.action == "CreateRoute" or (
        call.action == "ModifyInstanceAttribute" and "SourceDestCheck" in call.params
    )
    if not (is_routing and call.cloud.state(StandIns).wanted):
        return False
    return _is_stand_in(call.region, inventory.instances(call.region).get(call.params.get("InstanceId", "")))


def hidden_from_data_plane(call: Call, answer: Rule) -> Json:
    """Answer a Describe call. The data plane would boot them, and reads every list again after each change."""
    if call.caller is not DATA_PLANE or not call.cloud.state(StandIns).wanted:
        return answer(call)
    ec2 = call.ec2
    match call.action:
        case "DescribeInstances":
            parameter, holders = "InstanceIds", inventory.instances(call.region)
        case "DescribeNetworkInterfaces":
            parameter, holders = "NetworkInterfaceIds", {name: each.instance for name, each in ec2.enis.items()}
        case "DescribeVolumes":
            parameter = "VolumeIds"
            holders = {name: each.attachment and each.attachment.instance for name, each in ec2.volumes.items()}
        case "DescribeRouteTables":
            return _without_their_routes(call.region, answer(call))
        case _:
            return answer(call)
    ids = [name for name, instance in holders.items() if not _is_stand_in(call.region, instance)]
    return answer(replace(call, params={parameter: ids} | call.params)) if ids else {}


def _without_their_routes(region: Region, result: Json) -> Json:
    theirs = {name for name, instance in inventory.instances(region).items() if _is_stand_in(region, instance)}
    tables = [
        table | {"Routes": [route for route in table["Routes"] if route.get("InstanceId") not in theirs]}
        for table in result["RouteTables"]
    ]
    return {"RouteTables": tables}
