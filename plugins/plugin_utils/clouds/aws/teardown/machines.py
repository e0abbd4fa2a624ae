"""Auto Scaling groups, instances, and what they were launched from."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.session import AwsError, Json
from .....module_utils.common import tags
from .....module_utils.common.errors import SlipwayError
from ....core.waiting import each
from ....provider.removal import MACHINE, Removal
from ..live.ec2 import owned_by, tags_of
from ..machines.groups import select_groups
from ..machines.templates import listed_versions
from .account import Account

_LIVING = ["pending", "running", "shutting-down", "stopping", "stopped"]
# EC2 takes 1,000, and advises fewer.
TERMINATED_IN_A_CALL = 500
# Up to this many workers are each asked for their protection, so that a refusal comes before any has ended.
MOST_WORKERS_ASKED = 50
_WORKER_TAG = "k8s.io/role/node"


class ClusterMachines:
    """Finds all groups and machines. Each machine is asked for its protection once at most."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self._protection = cache(partial(protection, account))
        self._unasked: set[str] | None = None

    def __call__(self, account: Account) -> list[Removal]:
        if self._unasked is None:
            self._unasked = _crowd_of_workers(account)
        return groups(account) + [
            replace(removal, remove_all=self._end_workers, is_guarded=True)
            if removal.name in self._unasked
            else removal
            for removal in instances(account, blockers=self._protection)
        ]

    def _end_workers(self, instance_ids: list[str]) -> None:
        """EC2 refuses a protected instance, which the deletion of its group would end. So no failure may pass."""
        terminate = partial(self._account.aws.briefly, "InvalidInstanceID.NotFound", "ec2", "terminate_instances")
        for batch in batched(instance_ids, TERMINATED_IN_A_CALL):
            try:
                terminate(InstanceIds=batch)
            except AwsError as error:
                if error.code != "OperationNotPermitted":
                    raise
                named = [line for lines in each(self._protection, instance_ids) for line in lines]
                heading = (
                    "EC2 has refused to end a worker. Other workers may have ended, and their groups replace them; "
                    "nothing else was deleted. Clear these away, and run again:"
                )
                raise SlipwayError("\n  ".join([heading, *(named or [str(error)])])) from None


def _crowd_of_workers(account: Account) -> set[str]:
    """Return the groups' workers that show no sign of protection, if they are too many to ask one by one."""
    workers = [
        member
        for group in _own_groups(account, "")
        if _WORKER_TAG in tags_of(group)
        for member in group["Instances"]
        # Who protects one machine from scale-in may well protect it from termination too.
        if group.get("NewInstancesProtectedFromScaleIn") or not member["ProtectedFromScaleIn"]
    ]
    if len(workers) <= MOST_WORKERS_ASKED:
        return set()
    latest = listed_versions(account.aws, account.own_ids("launch_template"))
    plain = {key for key, version in latest.items() if not version["LaunchTemplateData"].get("DisableApiTermination")}
    return {m["InstanceId"] for m in workers if m.get("LaunchTemplate", {}).get("LaunchTemplateId") in plain}


def _own_groups(account: Account, group: str) -> list[Json]:
    return [live for live in select_groups(account.aws, _selection(account, group)) if account.owns(tags_of(live))]


def groups(account: Account, group: str = "") -> list[Removal]:
    delete = partial(account.delete, "autoscaling", "delete_auto_scaling_group", ForceDelete=True)
    names = {live["AutoScalingGroupName"]: "Status" in live for live in _own_groups(account, group)}
    return [
        Removal("autoscaling_group", name, None if going else partial(delete, AutoScalingGroupName=name))
        for name, going in names.items()
    ]


def instances(account: Account, group: str = "", blockers: Callable[[str], list[str]] | None = None) -> list[Removal]:
    """Find them by tag, since a rolling update or an autoscaler may have left some outside any group."""
    blockers = blockers or partial(protection, account)
    terminate_all = partial(_terminate, account)
    removals = []
    for instance in _living(account, group):
        name = instance["InstanceId"]
        terminate = None if instance["State"]["Name"] == "shutting-down" else partial(terminate_all, [name])
        removals.append(Removal(MACHINE, name, terminate, partial(blockers, name), remove_all=terminate_all))
    return removals


def _living(account: Account, group: str) -> list[Json]:
    return account.find("instance", {**_selection(account, group), "instance-state-name": _LIVING})


def _terminate(account: Account, instance_ids: list[str]) -> None:
    for batch in batched(instance_ids, TERMINATED_IN_A_CALL):
        account.delete("ec2", "terminate_instances", InstanceIds=batch)


def group_with_instances(account: Account, group: str) -> list[Removal]:
    return groups(account, group) + instances(account, group)


def protection(account: Account, instance_id: str) -> list[str]:
    """Auto Scaling would end a protected instance all the same, which is not what its protector meant.

    EC2 tells this only of one instance to a call.
    """
    answer = account.ask(
        "ec2", "describe_instance_attribute", InstanceId=instance_id, Attribute="disableApiTermination"
    )
    if not answer.get("DisableApiTermination", {}).get("Value"):
        return []
    command = f"aws ec2 modify-instance-attribute --instance-id {instance_id} --no-disable-api-termination"
    return [f"The instance {instance_id} has termination protection. Lift it: `{command}`."]


def others_instances(account: Account, instance_ids: list[str]) -> set[str]:
    """Return those of these that are neither the cluster's nor terminating."""
    unknown = set(filter(None, instance_ids))
    if unknown:
        unknown -= {instance["InstanceId"] for instance in _living(account, "")}
    staying = [state for state in _LIVING if state != "shutting-down"]
    return {
        instance["InstanceId"]
        for batch in batched(sorted(unknown), FILTER_VALUES - len(staying))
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
