"""The model's cloud seam, on AWS."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from .....module_utils.common.store import layout
from ....core import references
from ....core.references import Values
from ....core.settings import Settings
from ....manifest.documents import Manifest
from ....manifest.spec import Cluster, Role
from ....model.addons.declaration import AddOn
from ....model.balancers import LoadBalancer
from ....model.firewall import Rule, build_rules
from ....model.flows import Flow
from ....model.names import short_name
from ....model.outbound import CALLERS, Outbound, origin_of
from ....model.plan import Plan
from ....prover.world import World
from .checks import check_aws
from .machines import ETCD_DEVICES
from .partitions import bucket_url, endpoint, partition_of
from .planned_network import nothing_seen
from .planned_world import planned_world
from .resources import AwsResources, build_resources
from .unfiltered import as_filtered


def balancer_name(cluster: Cluster, role: str) -> str:
    return short_name(role, cluster.name)


def rules(cluster: Cluster, flows: Iterable[Flow]) -> list[Rule]:
    return build_rules(seen for flow in flows for seen in as_filtered(cluster, flow))


def resources(cluster: Cluster, balancers: list[LoadBalancer], rules: list[Rule], addons: list[AddOn]) -> AwsResources:
    return build_resources(cluster, balancers, rules, addons)


def calls(cluster: Cluster) -> Iterator[Outbound]:
    """A worker only signs its request to STS. It is the controller that sends it."""
    region, store = cluster.region, cluster.store
    yield Outbound("members-to-sts", Role.CONTROL_PLANE, (endpoint("sts", region),))
    yield Outbound("members-to-ec2", Role.CONTROL_PLANE, (endpoint("ec2", region),), (("ec2:DescribeInstances", "*"),))
    balancer = cluster.api.balancer
    if cluster.groups_of(Role.API_SERVER) and balancer and balancer.stated_class != "classic":
        yield Outbound("members-to-balancing", Role.CONTROL_PLANE, (endpoint("elasticloadbalancing", region),))
    for role in dict.fromkeys(group.role for group in cluster.groups if group.warm_pool and group.warm_pool.hook_name):
        yield Outbound(f"{CALLERS.get(role, role)}-to-autoscaling", role, (endpoint("autoscaling", region),))
    if store.bucket:
        url = origin_of(bucket_url(store.bucket, "", region))
        keys = f"arn:{partition_of(region).name}:s3:::{store.bucket}/{store.path}/{layout.keyset('kubernetes-ca')}"
        for role in (Role.CONTROL_PLANE, Role.API_SERVER):
            yield Outbound(f"{CALLERS[role]}-to-store", role, (url,), (("s3:GetObject", keys),))


def boot_keys(cluster: Cluster) -> dict[str, Any]:
    return {"endpoints": {service: endpoint(service, cluster.region) for service in ("ec2", "sts")}}


def controller_keys(plan: Plan) -> dict[str, Any]:
    return {
        "partition": partition_of(plan.cluster.region).name,
        "account": references.ACCOUNT,
        "route_tables": plan.aws.pod_route_tables,
        "target_groups": plan.aws.api_target_groups,
        "member_addresses": [references.private_address(member.name) for member in plan.cluster.members],
        "balancing_endpoint": endpoint("elasticloadbalancing", plan.cluster.region),
    }


def controller_objects() -> list[dict[str, Any]]:
    return []


def etcd_device(etcd_cluster: str) -> str:
    return ETCD_DEVICES[etcd_cluster]


def check(plan: Plan, manifest: Manifest, settings: Settings) -> None:
    check_aws(plan, manifest, settings)


def offline_world(plan: Plan) -> World:
    return planned_world(plan, Values(), nothing_seen(plan.cluster), None)
