"""Auto Scaling groups, instances, and what they were launched from."""

from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched, filters
from .....module_utils.common import tags
from ....provider.removal import MACHINE, Removal
from ..live.ec2 import owned_by, tags_of
from .account import Account

_LIVING = ["pending", "running", "shutting-down", "stopping", "stopped"]


def groups(account: Account, group: str = "") -> list[Removal]:
    selection = filters(_selection(account, group))
    listed = account.aws.pages("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", Filters=selection)
    delete = partial(account.delete, "autoscaling", "delete_auto_scaling_group", ForceDelete=True)
    names = {live["AutoScalingGroupName"]: "Status" in live for live in listed if account.owns(tags_of(live))}
    return [
        Removal("autoscaling_group", name, None if going else partial(delete, AutoScalingGroupName=name))
        for name, going in names.items()
    ]


def instances(account: Account, group: str = "") -> list[Removal]:
    """Find them by tag, since a rolling update or an autoscaler may have left some outside any group."""
    removals = []
    for instance in account.find("instance", {**_selection(account, group), "instance-state-name": _LIVING}):
        name = instance["InstanceId"]
        terminate = partial(account.delete, "ec2", "terminate_instances", InstanceIds=[name])
        is_going = instance["State"]["Name"] == "shutting-down"
        removals.append(Removal(MACHINE, name, None if is_going else terminate, partial(_protection, account, name)))
    return removals


def group_with_instances(account: Account, group: str) -> list[Removal]:
    return groups(account, group) + instances(account, group)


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
    """Return those of these that are neither the cluster's nor terminating."""
    staying = [state for state in _LIVING if state != "shutting-down"]
    return {
        instance["InstanceId"]
        for batch in batched(sorted(set(filter(None, instance_ids))), FILTER_VALUES - len(staying))
        for instance in account.find("instance", {"instance-id": batch, "instance-state-name": staying})
        if not account.owns(tags_of(instance))
    }


def templates(account: Account, group: str = "") -> list[Removal]:
    listed = account.find("launch_template", _selection(account, group))
    return [account.removal("launch_template", template) for template in listed]


def key_pairs(account: Account) -> list[Removal]:
    delete = partial(account.delete, "ec2", "delete_key_pair")
    names = (pair["KeyName"] for pair in account.own("key_pair"))
    return [Removal("key_pair", name, partial(delete, KeyName=name)) for name in names]


def _selection(account: Account, group: str) -> dict[str, str | list[str]]:
    owned = dict(owned_by(account.cluster.name))
    return {**owned, f"tag:{tags.GROUP}": group} if group else owned
