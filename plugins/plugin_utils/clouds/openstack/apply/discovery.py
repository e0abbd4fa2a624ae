"""Look up all that the manifest takes for granted, before anything is written."""

from dataclasses import dataclass, field, replace
from functools import partial

from .....module_utils.common.errors import SlipwayError
from ....core import references
from ....core.findings import Findings, reported
from ....core.references import Values
from ....core.settings import Settings
from ....core.waiting import together
from ....model.checks import names_outside
from ....model.compiler import plan_with_fields
from ....model.plan import Plan, build_plan
from ....provider.reconciler import UNLISTED_GROUP, BaseDiscovery
from ..catalogue import called_endpoints, choose, find_image
from ..connection import BALANCER, COMPUTE, DNS, VOLUME, Api, Json
from ..manifest.spec import openstack_spec
from ..model.names import GROUP_KEY
from ..model.resources import PROJECT, openstack_resources
from ..owned import Owned
from .shared_network import discover_network, ranges_of_shared_subnets

# The services that a cluster needs in the catalog, each with the field that asks for it.
_SERVICES = {"compute": "spec.cloudProvider", "network": "spec.cloudProvider", "block-storage": "spec.etcdClusters"}


@dataclass
class Discovery(BaseDiscovery):
    owned: Owned
    # The Designate zone that the records go to.
    zone: Json | None = None
    # By the manifest's names for them.
    flavors: dict[str, Json] = field(default_factory=dict)
    images: dict[str, Json] = field(default_factory=dict)
    server_groups: list[Json] = field(default_factory=list)
    key_pairs: set[str] = field(default_factory=set)
    # Whether the store says that etcd has run.
    has_held_data: bool = False


def discover_project(api: Api, plan: Plan, settings: Settings, findings: Findings) -> Discovery:
    _check_catalog(api, plan, findings)
    owned = Owned(api, plan.cluster.name)
    if ranges := ranges_of_shared_subnets(api, plan.cluster):
        plan = plan_with_fields(plan, ranges, settings, findings)
        findings.stop_on_errors()
    plan = _completed(api, plan, owned, settings, findings)
    discovery = Discovery(plan, Values({PROJECT: api.project}), ranges, owned)
    lookups = (_dns_zone, _flavors, _images, _compute_zones, _volumes, _keys, _groups)
    together(
        partial(discover_network, api, plan, owned, discovery.values, findings),
        *(partial(look_up, api, discovery, findings) for look_up in lookups),
    )
    _check_fit(discovery, findings)
    return discovery


def _check_catalog(api: Api, plan: Plan, findings: Findings) -> None:
    needed = dict(_SERVICES)
    if plan.balancers:
        needed["load-balancer"] = "spec.cloudConfig.openstack.loadbalancer"
    if plan.records:
        needed["dns"] = "spec.topology.dns.type"
    for service, path in needed.items():
        if not api.url_of(service):
            other = {"dns": "Set the DNS type to None.", "load-balancer": "Remove the balancer."}.get(service)
            message = f"The cloud's catalog has no {service} service in this region."
            findings.error("missing", path, f"{message} {other or 'Check the region and the interface.'}")
    findings.stop_on_errors()


def _completed(api: Api, plan: Plan, owned: Owned, settings: Settings, findings: Findings) -> Plan:
    """Plan again, with the URLs that the control plane calls and the provider that the balancer has or will get."""
    openstack = openstack_spec(plan.cluster)
    endpoints = called_endpoints(api, plan.cluster)
    provider = _provider(api, openstack.octavia.provider, owned, findings) if plan.balancers else ""
    openstack = replace(openstack, endpoints=endpoints, octavia=replace(openstack.octavia, provider=provider))
    return build_plan(replace(plan.cluster, cloud_spec=openstack), plan.cloud, settings)


def _provider(api: Api, stated: str, owned: Owned, findings: Findings) -> str:
    """Return the balancer's provider. The rules depend on it, so it is never left to the cloud's default."""
    path = "spec.cloudConfig.openstack.loadbalancer.provider"
    for balancer in owned.all["load_balancer"]:
        if stated and (stated == "ovn") != (balancer["provider"] == "ovn"):
            message = f"The balancer's provider is {balancer['provider']}, which cannot be changed in place."
            findings.error("unchangeable", path, f"{message} Put it back, or delete the balancer first.")
        return str(balancer["provider"])
    offered = [provider["name"] for provider in api.listed(BALANCER, "/lbaas/providers", "providers")]
    if stated and stated not in offered:
        findings.error("missing", path, f"Octavia has no provider {stated}. Choose from {', '.join(offered)}.")
    return stated or next((name for name in offered if name.startswith("amphora")), next(iter(offered), ""))


def _dns_zone(api: Api, discovery: Discovery, findings: Findings) -> None:
    cluster = discovery.plan.cluster
    if not discovery.plan.records:
        return
    stated = cluster.dns_zone.lower().rstrip(".")
    zones = api.listed(DNS, "/zones", "zones", limit="max")
    if stated:
        candidates = [zone for zone in zones if stated in (zone["id"], zone["name"].rstrip("."))]
    else:
        candidates = [zone for zone in zones if f".{cluster.name}.".endswith(f".{zone['name']}")]
    discovery.zone = max(candidates, key=lambda zone: len(zone["name"]), default=None)
    if discovery.zone is None:
        message = f"The project has no zone {stated or f'that holds {cluster.name}'} in Designate. Create it."
        findings.error("zone", "spec.dnsZone", f"{message} To do without DNS, set spec.topology.dns.type to None.")
    elif outside := names_outside(discovery.plan, discovery.zone["name"].rstrip(".")):
        message = f"The zone {discovery.zone['name']} cannot hold {', '.join(outside)}. Set dnsZone to one that can."
        findings.error("zone", "spec.dnsZone", message)


def _flavors(api: Api, discovery: Discovery, findings: Findings) -> None:
    flavors = api.listed(COMPUTE, "/flavors/detail", "flavors")
    for name in dict.fromkeys(group.machine_type for group in discovery.plan.cluster.groups):
        with reported(findings, "missing", "spec.machineType"):
            discovery.flavors[name] = choose(flavors, name, "flavor")
    for group in discovery.plan.cluster.groups:
        if group.machine_type in discovery.flavors:
            discovery.values[references.reference("flavor", group.name)] = discovery.flavors[group.machine_type]["id"]


def _images(api: Api, discovery: Discovery, findings: Findings) -> None:
    for name in dict.fromkeys(group.image for group in discovery.plan.cluster.groups):
        with reported(findings, "image", "spec.image"):
            discovery.images[name] = image = find_image(api, name)
            if image.get("architecture", "x86_64") not in ("x86_64", "amd64"):
                architecture = image["architecture"]
                raise SlipwayError(f"{name} is for {architecture}; on OpenStack, Slipway builds amd64 machines.")
    for group in discovery.plan.cluster.groups:
        if group.image in discovery.images:
            discovery.values[references.image(group.name)] = discovery.images[group.image]["id"]


def _check_fit(discovery: Discovery, findings: Findings) -> None:
    for group in openstack_resources(discovery.plan).groups:
        spec = group.spec
        place = f"InstanceGroup/{group.spec.name}"
        flavor = discovery.flavors.get(spec.machine_type)
        image = discovery.images.get(spec.image)
        if flavor is None or image is None:
            continue
        disk = group.placement.boot_volume or flavor["disk"]
        advice = "Choose a larger flavor, or set the annotations openstack.kops.io/osVolumeBoot and osVolumeSize."
        if disk < max(image.get("min_disk") or 0, 1):
            message = f"A root disk of {disk} GiB is too small for {spec.image}. {advice}"
            findings.error("image", "spec.machineType", message, place)
        if flavor["ram"] < (image.get("min_ram") or 0):
            message = f"{spec.image} needs {image['min_ram']} MiB of memory. Choose a larger flavor."
            findings.error("image", "spec.machineType", message, place)


def _zone_names(api: Api, service: str) -> list[str]:
    zones = api.call(service, "GET", "/os-availability-zone")["availabilityZoneInfo"]
    return sorted(zone["zoneName"] for zone in zones if zone["zoneState"]["available"])


def _compute_zones(api: Api, discovery: Discovery, findings: Findings) -> None:
    known = _zone_names(api, COMPUTE)
    for slot in openstack_resources(discovery.plan).slots:
        if slot.zone not in known:
            message = f"Nova has no zone {slot.zone}. Choose from {', '.join(known)}, here or in the subnet."
            findings.error("missing", "spec.zones", message, f"InstanceGroup/{slot.group.spec.name}")


def _volumes(api: Api, discovery: Discovery, findings: Findings) -> None:
    volumes = openstack_resources(discovery.plan).volumes
    new = [volume for volume in volumes if not discovery.owned.get("volume", volume.name)]
    zones = _zone_names(api, VOLUME) if new else []
    for zone in sorted({volume.zone for volume in new} - set(zones)):
        message = f"Cinder has no zone {zone}. Choose one of {', '.join(zones)} for etcd's volumes here."
        findings.error("missing", "spec.cloudConfig.openstack.blockStorage.override-volume-az", message)
    named = sorted({volume.type for volume in new} - {""})
    types = api.listed(VOLUME, "/types", "volume_types") if named else []
    for name in named:
        with reported(findings, "missing", "spec.etcdClusters"):
            choose(types, name, "volume type")


def _keys(api: Api, discovery: Discovery, findings: Findings) -> None:
    discovery.key_pairs = {entry["keypair"]["name"] for entry in api.listed(COMPUTE, "/os-keypairs", "keypairs")}
    name = discovery.plan.cluster.ssh.key_name
    if name and name not in discovery.key_pairs:
        message = f"You have no key pair {name}; in Nova, each belongs to one user. Create it, or correct the name."
        findings.error("missing", "spec.sshKeyName", message)


def _groups(api: Api, discovery: Discovery, findings: Findings) -> None:
    discovery.server_groups = api.listed(COMPUTE, "/os-server-groups", "server_groups")
    live = {server["metadata"].get(GROUP_KEY, "") for server in discovery.owned.all["server"]}
    for name in sorted(live - {group.name for group in discovery.plan.cluster.groups} - {""}):
        findings.warning("unlisted-group", name, UNLISTED_GROUP)
