"""Auto Scaling groups, instances, and what they were launched from."""

from __future__ import annotations

from functools import partial

from ....module_utils import tags
from ....module_utils.aws.batches import filters
from ....module_utils.aws.tags import tag_dict
from ...cluster.removal import MACHINE, Removal
from .account import Account

_LIVING = ["pending", "running", "shutting-down", "stopping", "stopped"]


def groups(account: Account, group: str = "") -> list[Removal]:
    selection = filters(_selection(account, group))
    found = account.aws.pages("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", Filters=selection)
    delete = partial(account.delete, "autoscaling", "delete_auto_scaling_group", ForceDelete=True)
    names = {one["AutoScalingGroupName"]: "Status" in one for one in found if account.owns(tag_dict(one.get("Tags")))}
    return [
        Removal("autoscaling_group", name, None if going else partial(delete, AutoScalingGroupName=name))
        for name, going in names.items()
    ]


def instances(account: Account, group: str = "") -> list[Removal]:
    """By tag, since a rolling update or an autoscaler may have left some outside any group."""
    selection = filters({**_selection(account, group), "instance-state-name": _LIVING})
    terminate = partial(account.delete, "ec2", "terminate_instances")
    return [
        Removal(
            MACHINE,
            one["InstanceId"],
            None if one["State"]["Name"] == "shutting-down" else partial(terminate, InstanceIds=[one["InstanceId"]]),
        )
        for reservation in account.aws.pages("ec2", "describe_instances", "Reservations", Filters=selection)
        for one in reservation["Instances"]
    ]


def templates(account: Account, group: str = "") -> list[Removal]:
    return [
        account.removal("launch_template", one) for one in account.find("launch_template", _selection(account, group))
    ]


def key_pairs(account: Account) -> list[Removal]:
    names = (one["KeyName"] for one in account.own("key_pair"))
    return [
        Removal("key_pair", name, partial(account.delete, "ec2", "delete_key_pair", KeyName=name)) for name in names
    ]


def _selection(account: Account, group: str) -> dict[str, str | list[str]]:
    return {**account.owned, f"tag:{tags.GROUP}": group} if group else account.owned
