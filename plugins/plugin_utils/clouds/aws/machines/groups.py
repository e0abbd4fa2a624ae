"""Reading Auto Scaling groups."""

from collections.abc import Collection, Iterable
from functools import partial

from .....module_utils.aws.batches import batched, filters
from .....module_utils.aws.session import Aws, Json
from .....module_utils.common import tags
from ....manifest.spec import Role
from ..live.ec2 import Selection
from ..model.machines import MachineGroup

STAYING = ("Pending", "InService")
GROUPS_IN_A_PAGE = 100
NAMES_IN_A_CALL = 50


def select_groups(aws: Aws, selection: Selection) -> list[Json]:
    """Return what the filters select, also those that are being deleted."""
    asked = {"Filters": filters(dict(selection)), "MaxRecords": GROUPS_IN_A_PAGE}
    return aws.pages("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", **asked)


def describe_groups(aws: Aws, cluster: str) -> dict[str, Json]:
    groups = select_groups(aws, {f"tag:{tags.CLUSTER}": cluster})
    return {group["AutoScalingGroupName"]: group for group in groups if "Status" not in group}


def named_groups(aws: Aws, names: Collection[str]) -> dict[str, Json]:
    """Return those that exist. In a large cluster, this is far less to read than all its groups."""
    read = partial(aws.pages, "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups")
    groups = (group for batch in batched(names, NAMES_IN_A_CALL) for group in read(AutoScalingGroupNames=batch))
    return {group["AutoScalingGroupName"]: group for group in groups if "Status" not in group}


def staying_instances(live: Json) -> list[Json]:
    return [instance for instance in live["Instances"] if instance["LifecycleState"].startswith(STAYING)]


def leaving_instances(groups: Iterable[Json]) -> set[str]:
    """Return those that are being terminated or put on standby. One that is being detached goes on serving."""
    states = {instance["InstanceId"]: instance["LifecycleState"] for group in groups for instance in group["Instances"]}
    return {instance for instance, state in states.items() if not state.startswith((*STAYING, "Detach"))}


def surplus_count(group: MachineGroup, live: Json | None) -> int:
    """Return how many nodes Auto Scaling would end, undrained, if the group got the manifest's maxSize now."""
    if live is None or group.spec.role not in (Role.NODE, Role.API_SERVER):
        return 0
    staying = staying_instances(live)
    unprotected = sum(not instance["ProtectedFromScaleIn"] for instance in staying)
    too_many = min(len(staying), int(live["DesiredCapacity"])) - group.spec.max_size
    return max(min(too_many, unprotected), 0)


def pooled_instances(aws: Aws, group_name: str) -> list[Json]:
    return aws.pages("autoscaling", "describe_warm_pool", "Instances", AutoScalingGroupName=group_name)
