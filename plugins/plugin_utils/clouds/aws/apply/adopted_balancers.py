"""What AWS cannot change about a Network balancer that kOps has made. It stays so for as long as that exists."""

from __future__ import annotations

from dataclasses import replace

from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.session import Aws, AwsError
from .....module_utils.common.errors import SlipwayError
from ....manifest.spec import Cluster
from ....model.balancers import api_target_group_names
from ....model.flows import API_BALANCER
from ....model.names import short_name
from ....model.plan import Plan


def as_adopted(aws: Aws, plan: Plan) -> Cluster:
    """Return the Plan's own cluster if no balancer is like that."""
    cluster = plan.cluster
    if not any((one.role, one.kind) == (API_BALANCER, "network") for one in plan.balancers):
        _refuse_to_retire(aws, cluster)
    for balancer in (one for one in plan.balancers if one.kind == "network"):
        live = describe_network(aws, balancer.name)
        spec = replace(balancer.spec, unfiltered=live is not None and not live.get("SecurityGroups"))
        if balancer.role == API_BALANCER:
            spec = replace(spec, instance_targets=spec.unfiltered or _has_instance_targets(aws, cluster))
        if spec == balancer.spec:
            continue
        if balancer.role == API_BALANCER:
            cluster = replace(cluster, api=replace(cluster.api, balancer=spec))
        else:
            cluster = replace(cluster, ssh=replace(cluster.ssh, bastion_balancer=spec))
    return cluster


def _refuse_to_retire(aws: Aws, cluster: Cluster) -> None:
    live = describe_network(aws, name := short_name(API_BALANCER, cluster.name))
    if live and (not live.get("SecurityGroups") or _has_instance_targets(aws, cluster)):
        raise SlipwayError(
            f"kOps has made the Network balancer {name}, and callers cannot be moved off such a one in stages. Keep "
            "spec.api.loadBalancer with the class Network; or delete that balancer first, which takes the API away."
        )


def _has_instance_targets(aws: Aws, cluster: Cluster) -> bool:
    try:
        found = aws.call("elbv2", "describe_target_groups", Names=api_target_group_names(cluster)[:1])
    except AwsError as error:
        if error.code == "TargetGroupNotFound":
            return False
        raise
    return bool(found["TargetGroups"][0]["TargetType"] == "instance")
