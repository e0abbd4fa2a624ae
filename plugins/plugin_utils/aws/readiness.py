"""Whether the cloud and the machines are ready for the next stage of a change."""

from __future__ import annotations

from collections.abc import Collection

from ...module_utils import tags
from ...module_utils.aws.batches import filters
from ...module_utils.aws.load_balancers.network import describe_network
from ...module_utils.aws.session import Aws
from ...module_utils.aws.tags import tag_dict
from ..manifest.spec import Role
from ..model import names, references
from ..model.balancers import LoadBalancer, target_group_name
from ..model.checks import must_be_pushed
from ..model.flows import API_BALANCER
from ..model.plan import Plan
from ..model.references import Values
from ..settings import Settings
from .run import describe

TEMPLATE_TAGS = ("aws:ec2launchtemplate:id", "aws:ec2launchtemplate:version")


def balancer_problems(aws: Aws, plan: Plan, values: Values) -> list[str]:
    """Each listener of the manifest's API balancer needs a healthy target, and none that is still to be checked."""
    balancer = next((one for one in plan.balancers if one.role == API_BALANCER), None)
    if balancer is None:
        return []
    if balancer.kind == "classic":
        return _classic_problems(aws, balancer)
    return _network_problems(aws, plan, values, balancer)


def _classic_problems(aws: Aws, balancer: LoadBalancer) -> list[str]:
    states = aws.call("elb", "describe_instance_health", LoadBalancerName=balancer.name)["InstanceStates"]
    # The reason is the balancer itself while it registers an instance.
    found = {one["InstanceId"]: "initial" if one.get("ReasonCode") == "ELB" else one["State"] for one in states}
    return _pool_problems(f"the Classic balancer {balancer.name}", found, "InService")


def _network_problems(aws: Aws, plan: Plan, values: Values, balancer: LoadBalancer) -> list[str]:
    state = (describe_network(aws, balancer.name) or {}).get("State", {}).get("Code", "not visible")
    if not state.startswith("active"):
        return [f"the Network balancer {balancer.name} is {state}"]
    problems = []
    for name in dict.fromkeys(target_group_name(plan.cluster, listener) for listener in balancer.listeners):
        arn = values.resolve(references.target_group(name))
        targets = aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]
        found = {one["Target"]["Id"]: one["TargetHealth"]["State"] for one in targets}
        problems += _pool_problems(f"the target group {name}", found, "healthy")
    return problems


def _pool_problems(pool: str, states: dict[str, str], healthy: str) -> list[str]:
    if healthy in states.values() and "initial" not in states.values():
        return []
    return [f"{pool} has " + (", ".join(f"{target} {state}" for target, state in states.items()) or "no target")]


def machines_to_update(aws: Aws, plan: Plan, roles: Collection[Role], settings: Settings) -> dict[str, str]:
    """Return the group of each machine, by id, that did not get its config from its group's newest template.

    Those that are stopped, wait in a warm pool or are in a group that the manifest has dropped count too.
    """
    cluster = plan.cluster
    booting = {group.name for group in plan.aws.groups if not must_be_pushed(cluster, group.spec, settings)}
    newest = {
        (template["LaunchTemplateId"], str(template["LatestVersionNumber"]))
        for template in describe(aws, "launch_template", {f"tag:{tags.ownership(cluster.name)}": "owned"})
        if template["LaunchTemplateName"] in booting
    }
    states = ["pending", "running", "stopping", "stopped"]
    selection = filters({f"tag:{tags.CLUSTER}": cluster.name, "instance-state-name": states})
    role_tags = {key for role in roles for key in names.role_tags(role)}
    return {
        instance["InstanceId"]: found.get(tags.GROUP, "")
        for reservation in aws.pages("ec2", "describe_instances", "Reservations", Filters=selection)
        for instance in reservation["Instances"]
        if role_tags & (found := tag_dict(instance.get("Tags"))).keys()
        if tuple(map(found.get, TEMPLATE_TAGS)) not in newest
    }
