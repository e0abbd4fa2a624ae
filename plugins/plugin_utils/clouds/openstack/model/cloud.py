"""The model's cloud seam, on OpenStack."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ....core.references import Values
from ....core.settings import Settings
from ....manifest.documents import Manifest
from ....manifest.spec import Cluster, Role
from ....model.addons.declaration import AddOn
from ....model.balancers import LoadBalancer
from ....model.cluster_objects import admission_objects
from ....model.firewall import Rule
from ....model.flows import Flow
from ....model.outbound import Outbound, origin_of
from ....model.plan import Plan
from ....prover.world import World
from .checks import check_openstack
from .firewall import build_openstack_rules
from .planned_world import nothing_seen, planned_world
from .resources import NETWORK, PROJECT, ROUTER, OpenStackResources, build_resources

_CALLED = {"identity": "keystone", "compute": "nova", "network": "neutron", "object-store": "store"}


def balancer_name(cluster: Cluster, role: str) -> str:
    return cluster.api.public_name


def rules(cluster: Cluster, flows: Iterable[Flow]) -> list[Rule]:
    return build_openstack_rules(cluster, flows)


def resources(
    cluster: Cluster, balancers: list[LoadBalancer], rules: list[Rule], addons: list[AddOn]
) -> OpenStackResources:
    return build_resources(cluster, balancers, rules)


def calls(cluster: Cluster) -> Iterator[Outbound]:
    for service, url in cluster.on_openstack.endpoints.items():
        yield Outbound(f"members-to-{_CALLED[service]}", Role.CONTROL_PLANE, (origin_of(url),))


def boot_keys(cluster: Cluster) -> dict[str, Any]:
    return {}


def controller_keys(plan: Plan) -> dict[str, Any]:
    return {
        "project_id": PROJECT,
        "network_id": NETWORK,
        "router_id": ROUTER if plan.cluster.network.has_pod_routes else "",
        "require_proof": plan.cluster.on_openstack.require_proof,
    }


def controller_objects() -> list[dict[str, Any]]:
    return admission_objects()


def etcd_device(etcd_cluster: str) -> str:
    return ""


def check(plan: Plan, manifest: Manifest, settings: Settings) -> None:
    check_openstack(plan, manifest, settings)


def offline_world(plan: Plan) -> World:
    return planned_world(plan, Values(), nothing_seen(plan.cluster), None)
