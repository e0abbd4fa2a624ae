"""Whether the balancer is ready for the next stage of a change."""

from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.session import Aws
from ....core import references
from ....core.references import Values
from ....model.balancers import LoadBalancer, target_group_name
from ....model.flows import API_BALANCER
from ....model.plan import Plan


def balancer_problems(aws: Aws, plan: Plan, values: Values) -> list[str]:
    """Each listener of the manifest's API balancer needs a healthy target, and none that is still to be checked."""
    balancer = next((planned for planned in plan.balancers if planned.role == API_BALANCER), None)
    if balancer is None:
        return []
    if balancer.kind == "classic":
        return _classic_problems(aws, balancer)
    return _network_problems(aws, plan, values, balancer)


def _classic_problems(aws: Aws, balancer: LoadBalancer) -> list[str]:
    states = aws.call("elb", "describe_instance_health", LoadBalancerName=balancer.name)["InstanceStates"]
    # The reason is the balancer itself while it registers an instance.
    health = {item["InstanceId"]: "initial" if item.get("ReasonCode") == "ELB" else item["State"] for item in states}
    return _pool_problems(f"the Classic balancer {balancer.name}", health, "InService")


def _network_problems(aws: Aws, plan: Plan, values: Values, balancer: LoadBalancer) -> list[str]:
    state = (describe_network(aws, balancer.name) or {}).get("State", {}).get("Code", "not visible")
    if not state.startswith("active"):
        return [f"the Network balancer {balancer.name} is {state}"]
    problems = []
    for name in dict.fromkeys(target_group_name(plan.cluster, listener) for listener in balancer.listeners):
        arn = values.resolve(references.target_group(name))
        targets = aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]
        health = {target["Target"]["Id"]: target["TargetHealth"]["State"] for target in targets}
        problems += _pool_problems(f"the target group {name}", health, "healthy")
    return problems


def _pool_problems(pool: str, states: dict[str, str], healthy: str) -> list[str]:
    if healthy in states.values() and "initial" not in states.values():
        return []
    return [f"{pool} has " + (", ".join(f"{target} {state}" for target, state in states.items()) or "no target")]
