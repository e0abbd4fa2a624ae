"""Taking one instance out of its balancers before it is stopped, and putting it back."""

from dataclasses import dataclass

from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.session import Aws, Json
from ....core import ports
from ....manifest.spec import Role
from ....model import names
from ....model.balancers import LoadBalancer
from ....model.plan import Plan
from ....provider.machine import Machine
from .groups import named_groups

HEALTHY = "healthy"
LEAVING = "draining"
ABSENT = "unused"


@dataclass(frozen=True)
class TargetGroup:
    aws: Aws
    name: str
    arn: str
    target: str

    def state(self) -> str:
        health = self.aws.call("elbv2", "describe_target_health", TargetGroupArn=self.arn)["TargetHealthDescriptions"]
        state = next((item["TargetHealth"]["State"] for item in health if item["Target"]["Id"] == self.target), ABSENT)
        return LEAVING if state.endswith(LEAVING) else state

    def register(self) -> None:
        # The balancer may not have heard of a new instance yet.
        targets = [{"Id": self.target}]
        self.aws.briefly("InvalidTarget", "elbv2", "register_targets", TargetGroupArn=self.arn, Targets=targets)

    def deregister(self) -> None:
        self.aws.call("elbv2", "deregister_targets", TargetGroupArn=self.arn, Targets=[{"Id": self.target}])


@dataclass(frozen=True)
class Classic:
    aws: Aws
    name: str
    target: str

    def state(self) -> str:
        health = self.aws.call("elb", "describe_instance_health", LoadBalancerName=self.name)["InstanceStates"]
        entry = next((item for item in health if item["InstanceId"] == self.target), None)
        if entry is None:
            return ABSENT
        if "deregistration" in entry.get("Description", ""):
            return LEAVING
        return HEALTHY if entry["State"] == "InService" else "out of service"

    def register(self) -> None:
        self._call("register_instances_with_load_balancer")

    def deregister(self) -> None:
        self._call("deregister_instances_from_load_balancer")

    def _call(self, operation: str) -> None:
        instances = [{"InstanceId": self.target}]
        self.aws.briefly("InvalidInstance", "elb", operation, LoadBalancerName=self.name, Instances=instances)


Pool = TargetGroup | Classic


class Registration:
    def __init__(self, aws: Aws, plan: Plan) -> None:
        self._aws = aws
        self._plan = plan
        self._pools: dict[str, list[tuple[Pool, bool]]] = {}
        self._crosses_zones = False
        # The Auto Scaling groups that a census has just read, by name.
        self._counted: dict[str, Json] = {}

    def withdraw(self, machine: Machine) -> list[str]:
        if not self._crosses_zones:
            # Callers still have the balancer's address in this node's zone, and it may have no other target.
            self._cross_zones(machine, enabled=True)
        waiting = []
        for pool, __ in self._pools_of(machine):
            if (state := pool.state()) not in (ABSENT, LEAVING):
                pool.deregister()
            if state != ABSENT:
                waiting.append(f"{pool.name} is draining {machine.id}")
        return waiting

    def restore(self, machine: Machine) -> list[str]:
        """Only the cluster's own balancers are waited for: what a user's checks may well not run on this machine."""
        waiting = []
        for pool, is_own in self._pools_of(machine):
            if (state := pool.state()) in (ABSENT, LEAVING):
                pool.register()
            if is_own and state != HEALTHY:
                waiting.append(f"{machine.id} is {state} in {pool.name}")
        if not waiting:
            self._cross_zones(machine, enabled=False)
        return waiting

    def _serving(self, machine: Machine) -> list[LoadBalancer]:
        return [balancer for balancer in self._plan.balancers if machine.group.role in balancer.serves]

    def _pools_of(self, machine: Machine) -> list[tuple[Pool, bool]]:
        """Return the machine's Classic balancers and target groups, each with whether it is the cluster's own."""
        if machine.id not in self._pools:
            group_name = names.group_name(self._plan.cluster, machine.group)
            live = self._counted.get(group_name) or named_groups(self._aws, [group_name]).get(group_name, {})
            scaling = machine.group.scaling
            pools: list[tuple[Pool, bool]] = [
                (Classic(self._aws, name, machine.id), name not in scaling.classic_balancers)
                for name in live.get("LoadBalancerNames", [])
            ]
            pools += [
                (TargetGroup(self._aws, arn.split("/")[1], arn, machine.id), arn not in scaling.target_groups)
                for arn in live.get("TargetGroupARNs", [])
            ]
            pools += [
                (
                    TargetGroup(self._aws, group["TargetGroupName"], group["TargetGroupArn"], machine.private_address),
                    True,
                )
                for group in self._by_address(machine)
            ]
            self._pools[machine.id] = pools
        return self._pools[machine.id]

    def _by_address(self, machine: Machine) -> list[Json]:
        is_control_plane = machine.group.role == Role.CONTROL_PLANE
        return [
            group
            for arn in filter(None, map(self._network_arn, self._serving(machine)))
            for group in self._aws.pages("elbv2", "describe_target_groups", "TargetGroups", LoadBalancerArn=arn)
            if group["TargetType"] == "ip" and (is_control_plane or group["Port"] == ports.API)
        ]

    def _network_arn(self, balancer: LoadBalancer) -> str:
        live = describe_network(self._aws, balancer.name) if balancer.kind == "network" else None
        return str(live["LoadBalancerArn"]) if live else ""

    def _cross_zones(self, machine: Machine, *, enabled: bool) -> None:
        """Turn cross-zone balancing on or off. If the run is cut off, the next apply sets it back."""
        self._crosses_zones = enabled
        if machine.group.role != Role.CONTROL_PLANE or len(self._plan.cluster.control_plane) == 1:
            return
        for balancer in (planned for planned in self._serving(machine) if not planned.cross_zone):
            if balancer.kind == "classic":
                asked = {"LoadBalancerAttributes": {"CrossZoneLoadBalancing": {"Enabled": enabled}}}
                self._aws.call("elb", "modify_load_balancer_attributes", LoadBalancerName=balancer.name, **asked)
            elif arn := self._network_arn(balancer):
                attribute = {"Key": "load_balancing.cross_zone.enabled", "Value": str(enabled).lower()}
                self._aws.call("elbv2", "modify_load_balancer_attributes", LoadBalancerArn=arn, Attributes=[attribute])
