"""Deleting an API balancer that no path uses any more."""

from __future__ import annotations

from .....module_utils.aws.load_balancers.classic import describe_classic
from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.load_balancers.network_api import PAGE_SIZE, delete, read_tags
from .....module_utils.aws.session import Json
from .....module_utils.aws.tags import tag_dict
from .....module_utils.common import tags
from .....module_utils.common.changes import Change
from ....core.waiting import wait_for
from ....model.balancers import api_target_group_names
from ....model.flows import API_BALANCER
from ....model.names import short_name
from .context import AwsContext

GOAL = "the old balancer's connections to end"


def retire_balancer(run: AwsContext, kind: str) -> None:
    """Its targets leave first. It then closes their connections, where a deletion would leave callers waiting."""
    name = short_name(API_BALANCER, run.plan.cluster.name)
    (_retire_classic if kind == "classic" else _retire_network)(run, name)


def _is_ours(run: AwsContext, found: dict[str, str]) -> bool:
    return found.get(tags.ownership(run.plan.cluster.name)) == "owned"


def _retire_classic(run: AwsContext, name: str) -> None:
    def call(operation: str, **parameters: object) -> Json:
        return run.aws.call("elb", operation, LoadBalancerName=name, **parameters)

    def draining() -> list[str]:
        states = call("describe_instance_health")["InstanceStates"]
        return [f"{one['InstanceId']} is draining" for one in states if one["State"] == "InService"]

    if (live := describe_classic(run.aws, name)) is None:
        return
    (tagged,) = run.aws.call("elb", "describe_tags", LoadBalancerNames=[name])["TagDescriptions"]
    deletion = Change("delete", "load_balancer", name, {"type": "classic"})
    if _is_ours(run, tag_dict(tagged.get("Tags"))) and run.makes(deletion):
        if live["Instances"]:
            run.aws.briefly(
                "InvalidInstance",
                "elb",
                "deregister_instances_from_load_balancer",
                LoadBalancerName=name,
                Instances=live["Instances"],
            )
        wait_for(GOAL, draining, run.timeout, run.say)
        call("delete_load_balancer")


def _retire_network(run: AwsContext, name: str) -> None:
    aws = run.aws
    names = api_target_group_names(run.plan.cluster)
    listed = aws.pages("elbv2", "describe_target_groups", "TargetGroups", PageSize=PAGE_SIZE)
    groups = {one["TargetGroupArn"]: one["TargetGroupName"] for one in listed if one["TargetGroupName"] in names}
    balancer = (describe_network(aws, name) or {}).get("LoadBalancerArn")
    found = read_tags(aws, [*groups, *filter(None, [balancer])])
    groups = {arn: group for arn, group in groups.items() if _is_ours(run, found[arn])}

    def targets(arn: str) -> list[Json]:
        return list(aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"])

    def draining() -> list[str]:
        leaving = (one for arn in groups for one in targets(arn) if one["TargetHealth"]["State"].endswith("draining"))
        return [f"{one['Target']['Id']} is draining" for one in leaving]

    if balancer and not _is_ours(run, found[balancer]):
        return
    if balancer and run.makes(Change("delete", "load_balancer", name, {"type": "network"})):
        for arn in groups:
            if registered := [one["Target"] for one in targets(arn)]:
                aws.call("elbv2", "deregister_targets", TargetGroupArn=arn, Targets=registered)
        wait_for(GOAL, draining, run.timeout, run.say)
        delete(aws, "delete_load_balancer", LoadBalancerArn=balancer)
    for arn, group in groups.items():
        if run.makes(Change("delete", "target_group", group)):
            delete(aws, "delete_target_group", TargetGroupArn=arn)
