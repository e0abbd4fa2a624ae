"""Auto Scaling's part in replacing and removing instances."""

from collections.abc import Collection, Iterable

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.session import Aws, AwsError, Json
from .....module_utils.aws.tags import tag_list
from .....module_utils.common import tags
from ....core.reading import is_sharing
from ....core.references import Values
from ....core.waiting import each
from ....model.plan import Plan
from ....provider.context import UserData
from ....provider.machine import Machine
from ....provider.replacer import Census, Drift, Replacer
from ..connection import tolerating
from ..live.ec2 import describe, tags_of
from ..live.queue import shows_queue
from ..model.node_pools import pool_tags
from ..model.resources import aws_resources
from ..model.scaling import termination_hook_name
from .fleet import cluster_instances, machines_among
from .groups import describe_groups, leaving_instances, named_groups, pooled_instances, staying_instances, surplus_count
from .launches import Launches
from .registration import Registration
from .templates import latest_version

DETACHED_TAG = "kops.k8s.io/detached-from-asg"
# How the states start of an instance that is on its way out, which a hook may hold for minutes.
LEAVING = "Terminat"
FALLEN = ["stopping", "stopped", "shutting-down", "terminated"]
DETACHED_IN_A_CALL = 20


class AwsReplacer(Registration, Replacer):
    has_scaling_groups = True

    def __init__(self, aws: Aws, plan: Plan) -> None:
        super().__init__(aws, plan)
        self._groups = {group.spec.name: group for group in aws_resources(plan).groups}

    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]:
        launches = Launches(self._aws, self._plan)
        scripts = {name: user_data(group.spec) for name, group in self._groups.items()}

        def of(machine: Machine) -> Drift:
            if machine.group.node_pool:
                return launches.pool_drift(machine.id, machine.group, values)
            return launches.drift(machine.id, self._groups[machine.group.name], values, scripts[machine.group.name])

        return {machine.id: of(machine) for machine in machines}

    def census(self, groups: Collection[str], earlier: Collection[Machine] = ()) -> Census:
        planned = [self._groups[name] for name in groups]
        live = self._counted = named_groups(self._aws, [group.name for group in planned])
        sizes = {g.spec.name: live.get(g.name, {}).get("DesiredCapacity", g.spec.min_size) for g in planned}
        states = _states(live.values())
        # EC2 says far more of an instance than Auto Scaling does, so it is asked only about those that are changing.
        machines = [m for m in earlier if m.state == "running" and states.get(m.id) == "InService"]
        changing = {*states, *(machine.id for machine in earlier)} - {machine.id for machine in machines}
        by_id = [{"instance-id": ids} for ids in batched(sorted(changing), FILTER_VALUES)]
        for among in by_id if earlier else [{f"tag:{tags.GROUP}": sorted(groups)}]:
            instances = cluster_instances(self._aws, self._plan.cluster.name, among)
            machines += machines_among(instances, self._aws, self._plan)
        return Census(sizes, machines, leaving_instances(live.values()))

    def fallen(self, names: Collection[str]) -> set[str]:
        def among(ids: list[str]) -> list[Json]:
            return describe(self._aws, "instance", {"instance-state-name": FALLEN, "instance-id": ids})

        batches = each(among, batched(sorted(names), FILTER_VALUES))
        return {instance["InstanceId"] for batch in batches for instance in batch}

    def retag(self, machine: Machine) -> None:
        group = machine.group
        listed = tag_list(pool_tags(self._plan.cluster, group) if group.node_pool else self._groups[group.name].tags)
        self._aws.call("ec2", "create_tags", Resources=[machine.id], Tags=listed)

    def discard_spares(self) -> list[str]:
        stale = []
        for group in (group for group in self._groups.values() if group.spec.warm_pool):
            newest = str((latest_version(self._aws, group.name) or {}).get("VersionNumber"))
            for spare in pooled_instances(self._aws, group.name):
                is_old = spare.get("LaunchTemplate", {}).get("Version") != newest
                if is_old and LEAVING not in spare["LifecycleState"]:
                    stale.append(spare["InstanceId"])
        if stale:
            self._aws.call("ec2", "terminate_instances", InstanceIds=stale)
        return stale

    def detached(self, machines: list[Machine]) -> set[str]:
        """Auto Scaling may not list an instance that it has only just started, so the tag must be there too."""
        name = self._plan.cluster.name
        selection = {f"tag:{tags.CLUSTER}": name, "tag-key": DETACHED_TAG}
        # A look has listed all instances already.
        listed = cluster_instances(self._aws, name) if is_sharing() else describe(self._aws, "instance", selection)
        tagged = {instance["InstanceId"] for instance in listed if DETACHED_TAG in tags_of(instance)}
        attached = _states(describe_groups(self._aws, name).values())
        return {machine.id for machine in machines if machine.id in tagged} - attached.keys()

    def _scaling_groups_of(self, machines: list[Machine]) -> Iterable[Json]:
        # Karpenter's machines have none.
        names = {self._groups[machine.group.name].name for machine in machines if machine.group.name in self._groups}
        return named_groups(self._aws, names).values()

    def detach(self, machines: list[Machine]) -> None:
        name = self._groups[machines[0].group.name].name
        for batch in batched(machines, DETACHED_IN_A_CALL):
            ids = [machine.id for machine in batch]
            self._aws.call("ec2", "create_tags", Resources=ids, Tags=[{"Key": DETACHED_TAG, "Value": name}])
            states = _states(self._scaling_groups_of(batch))
            if members := [one for one in ids if one in states and not states[one].startswith(LEAVING)]:
                asked = {"AutoScalingGroupName": name, "InstanceIds": members, "ShouldDecrementDesiredCapacity": False}
                self._aws.eventually("ScalingActivityInProgress", "autoscaling", "detach_instances", **asked)

    def terminate(self, machine: Machine) -> None:
        self._end(machine, shrinks=False)

    def _end(self, machine: Machine, *, shrinks: bool) -> None:
        """Terminate through Auto Scaling, which then runs the group's hooks and starts the successor at once."""
        state = _states(self._scaling_groups_of([machine])).get(machine.id)
        if state is None:
            self._aws.call("ec2", "terminate_instances", InstanceIds=[machine.id])
        elif not state.startswith(LEAVING):
            asked = {"InstanceId": machine.id, "ShouldDecrementDesiredCapacity": shrinks}
            self._aws.eventually(
                "ScalingActivityInProgress", "autoscaling", "terminate_instance_in_auto_scaling_group", **asked
            )

    def release(self, machines: list[Machine]) -> list[str]:
        """Answer the termination hook in the handler's place. It does not answer for a node that it cannot find."""
        queue = aws_resources(self._plan).queue
        held = [machine for machine in machines if queue and queue.holds(machine.group)]
        live = self._scaling_groups_of(held)
        states = _states(group for group in live if shows_queue(self._plan.cluster, [group]))
        for machine in held:
            if states.get(machine.id) == "Terminating:Wait":
                self._answer_hook(machine)
        # Auto Scaling may still list one as in service.
        early = [machine.id for machine in held if states.get(machine.id) in ("InService", "Terminating")]
        return [f"{instance} has not reached its lifecycle hook" for instance in early]

    def _answer_hook(self, machine: Machine) -> None:
        hook = termination_hook_name(machine.group.name)
        place = {"AutoScalingGroupName": self._groups[machine.group.name].name, "InstanceId": machine.id}
        answer = {"LifecycleHookName": hook, "LifecycleActionResult": "CONTINUE"}
        try:
            # The handler may have been first.
            with tolerating("ValidationError"):
                self._aws.call("autoscaling", "complete_lifecycle_action", **place, **answer)
        except AwsError as error:
            if not error.denied:
                raise
            self._aws.call("ec2", "terminate_instances", InstanceIds=[machine.id])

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
        # Karpenter's groups have no template of Slipway's.
        if group not in self._groups:
            return False
        return Launches(self._aws, self._plan).put_back(self._groups[group], origin, runs, config_only=config_only)


def _states(groups: Iterable[Json]) -> dict[str, str]:
    """Return the lifecycle state of each instance that is in one of these groups."""
    states = {instance["InstanceId"]: instance["LifecycleState"] for group in groups for instance in group["Instances"]}
    return {instance: state for instance, state in states.items() if not state.startswith("Detach")}
