"""The Plan: a plain value, made with no cloud call. Check mode, apply and the plan file all read it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from ..clouds.aws.model.vpc_endpoints import VpcEndpoint, around_the_proxy, build_endpoints
from ..core import ports
from ..core.references import Pending
from ..core.settings import Settings
from ..manifest.spec import Cluster, Dns, Role
from . import certificate_names
from .addons.catalog import build_addons
from .addons.declaration import AddOn
from .addons.needs import addon_assets, addon_calls, addon_flows, images_of
from .assets import Asset, build_assets, build_images
from .balancers import LoadBalancer, build_balancers
from .clouds import model_of
from .firewall import Rule
from .flows import WORKER_TO_API, WORKER_TO_CONTROLLER, Flow, build_flows, urls
from .interpreter import build_interpreters
from .outbound import Outbound, build_outbound
from .records import Record, build_records

if TYPE_CHECKING:
    from ..clouds.aws.model.resources import AwsResources
    from ..clouds.openstack.model.resources import OpenStackResources


@dataclass(frozen=True)
class Plan:
    cluster: Cluster
    flows: dict[str, Flow]
    balancers: list[LoadBalancer]
    rules: list[Rule]
    records: list[Record]
    api_certificate_names: list[str]
    controller_certificate_names: list[str]
    assets: list[Asset]
    images: list[str]
    outbound: list[Outbound]
    resources: AwsResources | OpenStackResources
    addons: list[AddOn]
    endpoints: list[VpcEndpoint]

    def urls(self, flow: str) -> list[Pending]:
        return [Pending(url) for url in urls(self.cluster, self.flows[flow])]

    @property
    def bootstrap_servers(self) -> list[Pending]:
        return [Pending(f"{url}/") for url in self.urls(WORKER_TO_CONTROLLER)]

    @property
    def api_server_addresses(self) -> tuple[str, ...]:
        """What workers pin in /etc/hosts, when nothing resolves the cluster's names."""
        return self.flows[WORKER_TO_API].targets if self.cluster.dns == Dns.NONE else ()

    @property
    def forwarded_ports(self) -> list[int]:
        """The further ports on which callers arrive at an API server's machine."""
        flows = (flow for flow in self.flows.values() if flow.destination == Role.CONTROL_PLANE and flow.ports)
        return sorted({f.listener.target_port if f.listener else f.port for f in flows} & {ports.API_PASSTHROUGH})

    @property
    def aws(self) -> AwsResources:
        """For code behind the cloud seam, as is the next."""
        return cast("AwsResources", self.resources)

    @property
    def openstack(self) -> OpenStackResources:
        return cast("OpenStackResources", self.resources)


def build_plan(cluster: Cluster, settings: Settings, *, classic_in_service: bool = False) -> Plan:
    stated_class = cluster.api.balancer.stated_class if cluster.api.balancer else ""
    api_class = stated_class or ("classic" if classic_in_service else "network")
    addons, model = build_addons(cluster), model_of(cluster)
    flows = build_flows(cluster, api_class, settings.bootstrap_route) | addon_flows(cluster, addons)
    balancers, rules = build_balancers(cluster, flows.values(), api_class), model.rules(cluster, flows.values())
    more = (asset for group in cluster.groups for asset in addon_assets(cluster, addons, group))
    assets = list(dict.fromkeys([*build_assets(cluster), *more, *build_interpreters(cluster)]))
    pulled = (image for addon in addons for image in images_of(cluster, addon).values())
    images = list(dict.fromkeys([*build_images(cluster), *pulled]))
    calls = build_outbound(cluster, assets, images, addon_calls(cluster, addons)) if settings.vpc_endpoints else []
    if endpoints := build_endpoints(cluster, calls):
        # The add-ons' values hold the proxy's exclusions.
        cluster = around_the_proxy(cluster, endpoints)
        addons = build_addons(cluster)
    return Plan(
        cluster=cluster,
        flows=flows,
        balancers=balancers,
        rules=rules,
        records=build_records(cluster, flows.values()),
        api_certificate_names=certificate_names.api_names(cluster, flows.values()),
        controller_certificate_names=certificate_names.controller_names(cluster, flows.values()),
        assets=assets,
        images=images,
        outbound=build_outbound(cluster, assets, images, addon_calls(cluster, addons)),
        resources=model.resources(cluster, balancers, rules, addons),
        addons=addons,
        endpoints=endpoints,
    )
