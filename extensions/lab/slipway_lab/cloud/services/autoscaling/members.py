"""The calls about single instances of a group."""

from typing import Any

from ...calls import Call, rule
from ...errors import require
from ...messages import Json
from ...world import Region
from ..ec2 import inventory
from . import scaler
from .records import Group, Groups, named


def described_members(region: Region, group: Group) -> list[Json]:
    instances = inventory.instances(region)
    return [_described(group, instances[instance_id]) for instance_id in group.members]


def _described(group: Group, instance: Any) -> Json:
    member = group.members[instance.id]
    return {
        "InstanceId": instance.id,
        "InstanceType": instance.instance_type,
        "AutoScalingGroupName": group.name,
        "AvailabilityZone": instance.availability_zone,
        "LifecycleState": member.state,
        "HealthStatus": "Healthy" if member.healthy else "Unhealthy",
        "LaunchTemplate": member.template,
        "ProtectedFromScaleIn": member.protected,
    }


def _group_of(region: Region, instance_id: str) -> Group:
    groups = [group for group in region.state(Groups).values() if instance_id in group.staying]
    require(
        groups, "ValidationError", f"Instance Id not found - No managed instance found for instance ID: {instance_id}"
    )
    return groups[0]


def _group_with_members(call: Call) -> Group:
    group = named(call.region, call.params["AutoScalingGroupName"])
    strangers = set(call.params.get("InstanceIds", [])) - set(group.staying)
    require(not strangers, "ValidationError", f"{sorted(strangers)} are not part of {group.name}.")
    return group


def _decrement_if_asked(call: Call, group: Group, count: int) -> None:
    if call.params["ShouldDecrementDesiredCapacity"]:
        desired = group.settings["DesiredCapacity"] - count
        require(desired >= group.settings["MinSize"], "ValidationError", f"{group.name} would fall below its minimum.")
        group.settings["DesiredCapacity"] = desired


@rule("autoscaling", "DescribeAutoScalingInstances")
def describe_instances(call: Call) -> Json:
    ids, groups = call.params.get("InstanceIds"), call.region.state(Groups).values()
    members = [
        each
        for group in groups
        for each in described_members(call.region, group)
        if not ids or each["InstanceId"] in ids
    ]
    # This call alone gives the health in capitals.
    return {"AutoScalingInstances": [each | {"HealthStatus": each["HealthStatus"].upper()} for each in members]}


@rule("autoscaling", "TerminateInstanceInAutoScalingGroup")
def terminate_instance(call: Call) -> Json:
    group = _group_of(call.region, call.params["InstanceId"])
    _decrement_if_asked(call, group, 1)
    return {"Activity": scaler.end(call.region, group, call.params["InstanceId"], "A user asked for it.")}


@rule("autoscaling", "DetachInstances")
def detach_instances(call: Call) -> Json:
    group, ids, activities = _group_with_members(call), call.params.get("InstanceIds", []), []
    _decrement_if_asked(call, group, len(ids))
    scaler.set_registered(call.region, group.settings, ids, False)
    for instance_id in ids:
        del group.members[instance_id]
        del call.ec2.tags[instance_id]["aws:autoscaling:groupName"]
        activities.append(
            scaler.log(call.region, group, f"Detaching EC2 instance: {instance_id}", "A user asked for it.")
        )
        scaler.finish(call.region, activities[-1], "Successful")
    call.cloud.touch("ec2")
    return {"Activities": activities}


@rule("autoscaling", "SetInstanceProtection")
def set_instance_protection(call: Call) -> Json:
    group = _group_with_members(call)
    for instance_id in call.params["InstanceIds"]:
        group.members[instance_id].protected = call.params["ProtectedFromScaleIn"]
    return {}


@rule("autoscaling", "SetInstanceHealth")
def set_instance_health(call: Call) -> Json:
    instance_id = call.params["InstanceId"]
    _group_of(call.region, instance_id).members[instance_id].healthy = call.params["HealthStatus"] == "Healthy"
    return {}
