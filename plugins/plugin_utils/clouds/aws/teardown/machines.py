"""Auto Scaling groups, instances, and what they were launched from."""

from __future__ import annotations

from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched, filters
from .....module_utils.aws.tags import tag_dict
from .....module_utils.common import tags
from ....provider.removal import MACHINE, Removal
from ..live.ec2 import owned_by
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
            partial(_protection, account, one["InstanceId"]),
        )
        for reservation in account.aws.pages("ec2", "describe_instances", "Reservations", Filters=selection)
        for one in reservation["Instances"]
    ]


def _protection(account: Account, instance_id: str) -> list[str]:
    """Auto Scaling would end a protected instance all the same, which is not what its protector meant."""
    answer = account.ask(
        "ec2", "describe_instance_attribute", InstanceId=instance_id, Attribute="disableApiTermination"
    )
    if not answer.get("DisableApiTermination", {}).get("Value"):
        return []
    command = f"aws ec2 modify-instance-attribute --instance-id {instance_id} --no-disable-api-termination"
    return [f"The instance {instance_id} has termination protection. Lift it: `{command}`."]


def others_instances(account: Account, instance_ids: list[str]) -> set[str]:
    """Return those of these that are neither the cluster's nor on their way out."""
    staying = [state for state in _LIVING if state != "shutting-down"]
    others = set()
    for batch in batched(sorted(set(filter(None, instance_ids))), FILTER_VALUES - len(staying)):
        selection = filters({"instance-id": batch, "instance-state-name": staying})
        for reservation in account.aws.pages("ec2", "describe_instances", "Reservations", Filters=selection):
            for instance in reservation["Instances"]:
                if not account.owns(tag_dict(instance.get("Tags"))):
                    others.add(instance["InstanceId"])
    return others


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
    owned = dict(owned_by(account.cluster.name))
    return {**owned, f"tag:{tags.GROUP}": group} if group else owned
