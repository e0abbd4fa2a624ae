"""The calls that run, describe, change and end instances."""

import base64
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from ...calls import Call, rule
from ...errors import AwsError, require
from ...messages import Json
from ...world import Region
from . import interfaces, inventory, launching, lifecycle, templates

_GONE_WITH_THE_INSTANCE = ("PrivateIpAddress", "PublicIpAddress", "SubnetId", "VpcId", "SourceDestCheck")
_CONSOLE_LIMIT = 64 * 1024


class Reboots(Counter[str]):
    """How often each instance has been told to reboot. No AWS call shows this."""


class Consoles(dict[str, bytes]):
    """What each instance has written to its serial console."""


def _named_instances(call: Call) -> list[Any]:
    return [inventory.get(call.region, "i", instance_id) for instance_id in call.params["InstanceIds"]]


@rule("ec2", "RunInstances")
def run_instances(call: Call) -> Json:
    region, params = call.region, call.params
    version = templates.named_version(region, params["LaunchTemplate"]) if "LaunchTemplate" in params else None
    settings = (version.data if version else {}) | params
    if version:
        settings["TagSpecifications"] = [
            *version.data.get("TagSpecifications", []),
            *params.get("TagSpecifications", []),
        ]
    both = "SubnetId" in params and settings.get("NetworkInterfaces")
    require(not both, "InvalidParameterCombination", "With network interfaces, the subnet goes inside them.")
    zone = settings.get("Placement", {}).get("AvailabilityZone")
    launch = launching.check(region, settings, params.get("SubnetId"), zone)
    require(
        params["MaxCount"] == 1 or not launch.interface, "InvalidParameterValue", "An interface takes one instance."
    )
    with launching.reservation(region) as instances:
        for __ in range(params["MaxCount"]):
            launching.start(region, launch, version, {}, instances)
    describe = Call(region, "ec2", "DescribeInstances", {"InstanceIds": [each.id for each in instances]})
    return dict(describe_instances(describe)["Reservations"][0])


@rule("ec2", "DescribeInstances")
def describe_instances(call: Call) -> Json:
    result = call.forward(MaxResults=len(call.ec2.reservations))
    for reservation in result["Reservations"]:
        for described in reservation["Instances"]:
            _amend(call.region, described)
    return result


def _amend(region: Region, described: Json) -> None:
    described.setdefault("PublicDnsName", "")
    if described["State"]["Name"] == "terminated":
        described.update(
            dict.fromkeys(_GONE_WITH_THE_INSTANCE), NetworkInterfaces=[], PrivateDnsName="", PublicDnsName=""
        )
        return
    for interface in described["NetworkInterfaces"]:
        interfaces.amend(region, interface)
        # An instance has no groups and no source check of its own: they are its primary interface's.
        if interface["Attachment"]["DeviceIndex"] == 0:
            described.update(SecurityGroups=interface["Groups"], SourceDestCheck=interface["SourceDestCheck"])
            described["PrivateIpAddress"] = interface["PrivateIpAddress"]
            described["Ipv6Address"] = next((each["Ipv6Address"] for each in interface.get("Ipv6Addresses", [])), None)


@rule("ec2", "DescribeInstanceTopology")
def describe_instance_topology(call: Call) -> Json:
    """AWS lists only the types for machine learning and HPC that run in its network spines."""
    return {"Instances": []}


def _state(instance: Any) -> Json:
    return {"Name": instance.state, "Code": instance.state_code}


def _change_states(call: Call, needs_change: tuple[str, ...], change: Callable[[Region, Any], None]) -> list[Json]:
    changes = []
    for instance in _named_instances(call):
        previous = _state(instance)
        if instance.state in needs_change:
            change(call.region, instance)
        changes.append({"InstanceId": instance.id, "PreviousState": previous, "CurrentState": _state(instance)})
    return changes


def _check_states(call: Call, *allowed: str) -> None:
    for instance in _named_instances(call):
        require(instance.state in allowed, "IncorrectInstanceState", f"{instance.id} is {instance.state}.")


@rule("ec2", "StartInstances")
def start_instances(call: Call) -> Json:
    _check_states(call, "pending", "running", "stopped")
    return {"StartingInstances": _change_states(call, ("stopped",), lifecycle.boot)}


@rule("ec2", "StopInstances")
def stop_instances(call: Call) -> Json:
    _check_states(call, "running", "stopping", "stopped")
    for instance in _named_instances(call):
        require(not instance.disable_api_stop, "OperationNotPermitted", f"{instance.id} is protected from stopping.")
    return {"StoppingInstances": _change_states(call, ("running",), lifecycle.stop)}


@rule("ec2", "RebootInstances")
def reboot_instances(call: Call) -> Json:
    _check_states(call, "running")
    call.region.state(Reboots).update(call.params["InstanceIds"])
    return {}


@rule("ec2", "TerminateInstances")
def terminate_instances(call: Call) -> Json:
    require(len(call.params["InstanceIds"]) <= 1000, "InvalidParameterValue", "A call takes at most 1000 instances.")
    named = _named_instances(call)
    if protected := [instance for instance in named if instance.disable_api_termination]:
        # The call fails, but spares only the zones that have a protected instance.
        spared = {instance.availability_zone for instance in protected}
        for instance in named:
            if instance.availability_zone not in spared:
                lifecycle.terminate(call.region, instance)
        call.cloud.touch("ec2")
        raise AwsError("OperationNotPermitted", f"The instance '{protected[0].id}' may not be terminated.")
    return {"TerminatingInstances": _change_states(call, tuple(lifecycle.STATE_CODES), lifecycle.terminate)}


@rule("ec2", "ModifyInstanceAttribute")
def modify_instance_attribute(call: Call) -> Json:
    params, instance = call.params, inventory.get(call.region, "i", call.params["InstanceId"])
    require(instance.state not in lifecycle.ENDED, "IncorrectInstanceState", f"{instance.id} is {instance.state}.")
    if "SourceDestCheck" in params:
        instance.nics[0].source_dest_check = params["SourceDestCheck"]["Value"]
    elif params.get("Attribute") == "sourceDestCheck":
        instance.nics[0].source_dest_check = params.get("Value", "").lower() == "true"
    elif "Groups" in params:
        interfaces.set_groups(call.region, instance.nics[0], params["Groups"])
    else:
        return call.forward()
    return {}


@rule("ec2", "DescribeInstanceAttribute")
def describe_instance_attribute(call: Call) -> Json:
    instance = inventory.get(call.region, "i", call.params["InstanceId"])
    instance.source_dest_check = instance.nics[0].source_dest_check
    result = call.forward()
    if "Groups" in result:
        result["Groups"] = [{"GroupId": group.id, "GroupName": group.name} for group in instance.nics[0].group_set]
    return result


@rule("ec2", "GetConsoleOutput")
def get_console_output(call: Call) -> Json:
    instance = inventory.get(call.region, "i", call.params["InstanceId"])
    output = base64.b64encode(call.region.state(Consoles).get(instance.id, b"")[-_CONSOLE_LIMIT:]).decode()
    return {"InstanceId": instance.id, "Timestamp": datetime.now(UTC), "Output": output or None}
