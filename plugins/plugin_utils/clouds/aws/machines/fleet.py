"""The cluster's machines, found by tag."""

from datetime import timedelta

from .....module_utils.aws.session import Aws, Json
from .....module_utils.common import tags
from ....model.plan import Plan
from ....provider.machine import Machine, Shortfall
from ..live.ec2 import Selection, describe, tags_of
from ..model.resources import aws_resources
from .groups import describe_groups, leaving_instances, pooled_instances

# Why a new group's first launches fail, while its service-linked role and its instance profile spread through AWS.
TEETHING = ("AWSServiceRoleForAutoScaling", "Authentication Failure", "Invalid IAM Instance Profile")
TEETHING_TIME = timedelta(minutes=3)


def cluster_instances(aws: Aws, cluster: str, among: Selection | None = None) -> list[Json]:
    states = ["pending", "running", "stopping", "stopped"]
    return describe(aws, "instance", {f"tag:{tags.CLUSTER}": cluster, "instance-state-name": states, **(among or {})})


def find_machines(aws: Aws, plan: Plan) -> list[Machine]:
    return machines_among(cluster_instances(aws, plan.cluster.name), aws, plan)


def machines_among(instances: list[Json], aws: Aws, plan: Plan) -> list[Machine]:
    """Return the machines of the manifest's groups that are neither terminating nor waiting in a warm pool."""
    groups = {group.name: group for group in plan.cluster.groups}
    machines = [
        Machine(
            id=instance["InstanceId"],
            group=groups[group],
            state=instance["State"]["Name"],
            zone=instance["Placement"]["AvailabilityZone"],
            private_address=instance.get("PrivateIpAddress") or instance.get("Ipv6Address", ""),
            public_address=instance.get("PublicIpAddress", ""),
            image_id=instance["ImageId"],
            launched_at=instance["LaunchTime"].timestamp(),
            subnet=instance.get("SubnetId", ""),
            key_name=instance.get("KeyName", ""),
            machine_type=instance.get("InstanceType", ""),
            tags=tags_of(instance),
        )
        for instance in instances
        if (group := tags_of(instance).get(tags.GROUP, "")) in groups
    ]
    present = {machine.group.name for machine in machines}
    pools = [group.name for group in aws_resources(plan).groups if group.spec.warm_pool and group.spec.name in present]
    pooled = {instance["InstanceId"] for name in pools for instance in pooled_instances(aws, name)}
    machines = [machine for machine in machines if machine.id not in pooled]
    return sorted(machines, key=lambda machine: (machine.group.name, machine.id))


def shortfalls(aws: Aws, plan: Plan, machines: list[Machine]) -> list[Shortfall]:
    """Say which groups have fewer machines than they want, and why if Auto Scaling knows."""
    live = describe_groups(aws, plan.cluster.name)
    leaving = leaving_instances(live.values())
    machines = [machine for machine in machines if machine.id not in leaving]
    lacking = []
    for group in aws_resources(plan).groups:
        present = [machine for machine in machines if machine.group.name == group.spec.name]
        count = sum(machine.state != "pending" for machine in present)
        if group.name not in live:
            lacking.append(Shortfall(group.spec, f"the group {group.name} does not exist", is_stuck=True))
        elif count < (wanted := live[group.name]["DesiredCapacity"]):
            reason = _why_no_launch(aws, live[group.name]) if len(present) < wanted else ""
            text = f"{group.spec.name} has {count} of {wanted} machines"
            lacking.append(Shortfall(group.spec, f"{text} ({reason})" if reason else text, is_stuck=bool(reason)))
    return lacking


def _why_no_launch(aws: Aws, group: Json) -> str:
    if any(process["ProcessName"] == "Launch" for process in group.get("SuspendedProcesses", [])):
        return "its process Launch is suspended"
    name = group["AutoScalingGroupName"]
    newest = aws.call("autoscaling", "describe_scaling_activities", AutoScalingGroupName=name, MaxRecords=1)
    failures = [activity for activity in newest["Activities"] if activity["StatusCode"] == "Failed"]
    if failures and _is_teething(group, failures[0]):
        return ""
    return str(failures[0].get("StatusMessage") or "a launch has failed") if failures else ""


def _is_teething(group: Json, failure: Json) -> bool:
    """Tell whether a failed launch is one that Auto Scaling's next try will mend."""
    is_early = failure["StartTime"] - group["CreatedTime"] < TEETHING_TIME
    return is_early and any(words in failure.get("StatusMessage", "") for words in TEETHING)
