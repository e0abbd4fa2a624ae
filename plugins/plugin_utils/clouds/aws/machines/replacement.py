"""Auto Scaling's part in replacing and removing instances."""

from .....module_utils.aws.session import Aws
from .....module_utils.aws.tags import tag_list
from .....module_utils.common import tags
from ....core.references import Values
from ....model.plan import Plan
from ....provider.context import UserData
from ....provider.machine import Machine
from ....provider.replacer import Drift, Replacer
from ..live.ec2 import describe
from ..model.resources import aws_resources
from .groups import describe_groups, pooled_instances, staying_instances, surplus_count
from .launches import Launches
from .registration import Registration
from .templates import latest_version

DETACHED_TAG = "kops.k8s.io/detached-from-asg"


class AwsReplacer(Registration, Replacer):
    has_scaling_groups = True

    def __init__(self, aws: Aws, plan: Plan) -> None:
        super().__init__(aws, plan)
        self._groups = {group.spec.name: group for group in aws_resources(plan).groups}

    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]:
        launches = Launches(self._aws, self._plan)
        scripts = {name: user_data(group.spec) for name, group in self._groups.items()}
        groups = {machine.id: machine.group.name for machine in machines}
        return {key: launches.drift(key, self._groups[name], values, scripts[name]) for key, name in groups.items()}

    def retag(self, machine: Machine) -> None:
        listed = tag_list(self._groups[machine.group.name].tags)
        self._aws.call("ec2", "create_tags", Resources=[machine.id], Tags=listed)

    def discard_spares(self) -> list[str]:
        stale = []
        for group in (group for group in self._groups.values() if group.spec.warm_pool):
            newest = str((latest_version(self._aws, group.name) or {}).get("VersionNumber"))
            for spare in pooled_instances(self._aws, group.name):
                is_old = spare.get("LaunchTemplate", {}).get("Version") != newest
                if is_old and "Terminat" not in spare["LifecycleState"]:
                    stale.append(spare["InstanceId"])
        if stale:
            self._aws.call("ec2", "terminate_instances", InstanceIds=stale)
        return stale

    def detached(self, machines: list[Machine]) -> set[str]:
        """Auto Scaling may not list an instance that it has only just started, so the tag must be there too."""
        selection = {f"tag:{tags.CLUSTER}": self._plan.cluster.name, "tag-key": DETACHED_TAG}
        tagged = {instance["InstanceId"] for instance in describe(self._aws, "instance", selection)}
        return {machine.id for machine in machines if machine.id in tagged} - self._attached()

    def _attached(self) -> set[str]:
        live = describe_groups(self._aws, self._plan.cluster.name).values()
        instances = (instance for group in live for instance in group["Instances"])
        return {instance["InstanceId"] for instance in instances if not instance["LifecycleState"].startswith("Detach")}

    def detach(self, machine: Machine) -> None:
        name = self._groups[machine.group.name].name
        self._aws.call("ec2", "create_tags", Resources=[machine.id], Tags=[{"Key": DETACHED_TAG, "Value": name}])
        if machine.id in self._attached():
            asked = {"AutoScalingGroupName": name, "InstanceIds": [machine.id], "ShouldDecrementDesiredCapacity": False}
            self._aws.eventually("ScalingActivityInProgress", "autoscaling", "detach_instances", **asked)

    def terminate(self, machine: Machine) -> None:
        self._end(machine, shrinks=False)

    def _end(self, machine: Machine, *, shrinks: bool) -> None:
        """Terminate through Auto Scaling, which then runs the group's hooks and starts the successor at once."""
        if machine.id not in self._attached():
            self._aws.call("ec2", "terminate_instances", InstanceIds=[machine.id])
            return
        asked = {"InstanceId": machine.id, "ShouldDecrementDesiredCapacity": shrinks}
        self._aws.eventually(
            "ScalingActivityInProgress", "autoscaling", "terminate_instance_in_auto_scaling_group", **asked
        )

    def surplus(self, machines: list[Machine]) -> list[str]:
        live = describe_groups(self._aws, self._plan.cluster.name)
        chosen: list[str] = []
        for group in self._groups.values():
            if count := surplus_count(group, live.get(group.name)):
                staying = staying_instances(live[group.name])
                free = {instance["InstanceId"] for instance in staying if not instance["ProtectedFromScaleIn"]}
                chosen += [machine.id for machine in machines if machine.id in free][:count]
        return chosen

    def remove(self, machine: Machine) -> None:
        group = self._groups[machine.group.name]
        live = describe_groups(self._aws, self._plan.cluster.name)[group.name]
        # Under Terraform, nothing has lowered it yet.
        if live["MinSize"] > group.spec.min_size:
            asked = {"AutoScalingGroupName": group.name, "MinSize": group.spec.min_size}
            self._aws.call("autoscaling", "update_auto_scaling_group", **asked)
        self._end(machine, shrinks=True)

    def put_back(self, group: str, origin: str, runs: str, *, config_only: bool) -> bool:
        return Launches(self._aws, self._plan).put_back(self._groups[group], origin, runs, config_only=config_only)
