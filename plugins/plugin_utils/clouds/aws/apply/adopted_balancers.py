"""Network balancers that kOps made. AWS cannot give one a security group, or change its type of target."""

from dataclasses import replace

from .....module_utils.aws.load_balancers.network import describe_network
from .....module_utils.aws.load_balancers.network_api import all_target_groups
from .....module_utils.aws.session import Aws
from .....module_utils.common.errors import SlipwayError
from ....manifest.spec import Cluster, Dns
from ....model.balancers import BOOTSTRAP_TARGETS
from ....model.flows import API_BALANCER
from ....model.names import balancer_name, targets_name
from ....model.plan import Plan


def as_adopted(aws: Aws, plan: Plan) -> Cluster:
    """Return the cluster with those limits recorded, or the Plan's own if no balancer has them."""
    cluster = plan.cluster
    if not any((planned.role, planned.kind) == (API_BALANCER, "network") for planned in plan.balancers):
        _refuse_to_retire(aws, cluster)
    for balancer in (planned for planned in plan.balancers if planned.kind == "network"):
        live = describe_network(aws, balancer.name)
        spec = replace(balancer.spec, unfiltered=live is not None and not live.get("SecurityGroups"))
        if balancer.role == API_BALANCER:
            spec = replace(spec, instance_targets=spec.unfiltered or _has_instance_targets(aws, cluster))
        if balancer.role == API_BALANCER and spec.instance_targets and cluster.dns == Dns.NONE:
            spec = replace(spec, serves_kops_workers=_has_instance_targets(aws, cluster, BOOTSTRAP_TARGETS))
        if spec == balancer.spec:
            continue
        if balancer.role == API_BALANCER:
            cluster = replace(cluster, api=replace(cluster.api, balancer=spec))
        else:
            cluster = replace(cluster, ssh=replace(cluster.ssh, bastion_balancer=spec))
    return cluster


def _refuse_to_retire(aws: Aws, cluster: Cluster) -> None:
    name = balancer_name(cluster, API_BALANCER)
    live = describe_network(aws, name)
    if live and (not live.get("SecurityGroups") or _has_instance_targets(aws, cluster)):
        raise SlipwayError(
            f"kOps has made the Network balancer {name}, and callers cannot be moved off such a one in stages. Keep "
            "spec.api.loadBalancer with the class Network; or delete that balancer first, which takes the API away."
        )


def _has_instance_targets(aws: Aws, cluster: Cluster, prefix: str = "tcp") -> bool:
    group = all_target_groups(aws).get(targets_name(cluster, API_BALANCER, prefix), {})
    return group.get("TargetType") == "instance"
