"""The cloud seam of the model: all that differs between clouds in a Plan. `aws/` and `openstack/` each fill it in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

from ..manifest.spec import Cluster

if TYPE_CHECKING:
    from ..clouds.aws.model.resources import AwsResources
    from ..clouds.openstack.model.resources import OpenStackResources
    from ..core.settings import Settings
    from ..manifest.documents import Manifest
    from ..prover.world import World
    from .addons.declaration import AddOn
    from .balancers import LoadBalancer
    from .firewall import Rule
    from .flows import Flow
    from .outbound import Outbound
    from .plan import Plan


class CloudModel(Protocol):
    def balancer_name(self, cluster: Cluster, role: str) -> str: ...

    def rules(self, cluster: Cluster, flows: Iterable[Flow]) -> list[Rule]: ...

    def resources(
        self, cluster: Cluster, balancers: list[LoadBalancer], rules: list[Rule], addons: list[AddOn]
    ) -> AwsResources | OpenStackResources: ...

    def calls(self, cluster: Cluster) -> Iterable[Outbound]:
        """What the machines call of the cloud's own services."""

    def boot_keys(self, cluster: Cluster) -> dict[str, Any]:
        """The cloud's part of `Slipway` in kube_env.yaml."""

    def controller_keys(self, plan: Plan) -> dict[str, Any]: ...

    def controller_objects(self) -> list[dict[str, Any]]:
        """What the controller needs in the cluster on this cloud alone."""

    def etcd_device(self, etcd_cluster: str) -> str:
        """The name that a member attaches its volume under; empty where it comes attached."""

    def check(self, plan: Plan, manifest: Manifest, settings: Settings) -> None:
        """Report what the plan shows to be wrong on this cloud alone."""

    def offline_world(self, plan: Plan) -> World:
        """The Plan alone, for the prover."""


def model_of(cluster: Cluster) -> CloudModel:
    # They import the Plan, which imports this.
    if cluster.openstack:
        from ..clouds.openstack.model import cloud as openstack

        return openstack
    from ..clouds.aws.model import cloud as aws

    return aws
