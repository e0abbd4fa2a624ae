"""Look up all that the manifest takes for granted, before anything is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.load_balancers.classic import describe_classic
from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.session import Aws, Json
from ....core import references
from ....core.findings import Findings, reported
from ....core.references import Values
from ....core.settings import Settings
from ....core.waiting import together
from ....manifest.spec import Group
from ....model.compiler import plan_with_fields
from ....model.flows import API_BALANCER
from ....model.machine_facts import Size
from ....model.names import balancer_name, group_name
from ....model.plan import Plan, build_plan
from ....provider.reconciler import UNLISTED_GROUP, BaseDiscovery
from ..live.ec2 import Owned, associated_ranges, describe
from ..live.queue import LiveQueue
from ..machines.groups import describe_groups
from ..model.resources import aws_resources
from .adopted_balancers import as_adopted
from .hooks import Hooks, read_hooks
from .images import ARCHITECTURES, find_image
from .issuer import DiscoveryBucket, open_discovery_bucket
from .queue_discovery import discover_queue
from .shared_network import discover_network, zones_of_shared_subnets
from .shared_resources import SharedResources
from .zone import cluster_zone


@dataclass
class Discovery(BaseDiscovery):
    owned: Owned
    zone: Zone | None = None
    shared_subnets: dict[str, Json] = field(default_factory=dict)
    ipv6_blocks: list[str] = field(default_factory=list)
    groups: dict[str, Json] = field(default_factory=dict)
    # By the name of the group.
    hooks: dict[str, Hooks] = field(default_factory=dict)
    queue: LiveQueue | None = None
    # The names of the roles in each existing instance profile.
    profile_roles: dict[str, list[str]] = field(default_factory=dict)
    # The descriptions of what the groups name.
    images: list[Json] = field(default_factory=list)
    machine_types: list[Json] = field(default_factory=list)
    discovery_bucket: DiscoveryBucket | None = None


def discover_account(
    aws: Aws, account: str, plan: Plan, settings: Settings, findings: Findings, *, outline: bool
) -> Discovery:
    if zones := zones_of_shared_subnets(aws, plan.cluster):
        plan = plan_with_fields(plan, zones, settings, findings)
        findings.stop_on_errors()
    plan = _with_live_balancers(aws, plan, settings)
    cluster = plan.cluster
    owned = Owned(aws, cluster.name, _lasting_names(plan))
    if cluster.network.id:
        vpc = next(iter(describe(aws, "vpc", {"vpc-id": cluster.network.id})), None)
    else:
        vpc = owned.get("vpc", cluster.name)
    values = Values({references.ACCOUNT: account})
    # pylint: disable-next=redundant-keyword-arg  # pylint miscounts an inherited keyword-only field.
    discovery = Discovery(plan, values, zones, owned, ipv6_blocks=associated_ranges(vpc or {}, 6))
    shared = SharedResources(aws, plan, vpc["VpcId"] if vpc else cluster.network.id, findings)

    def zone() -> None:
        with reported(findings, "zone", "spec.dnsZone"):
            if plan.records:
                discovery.zone = cluster_zone(aws, plan)
                values[references.ZONE] = discovery.zone.id

    def network() -> None:
        discovery.shared_subnets = discover_network(aws, plan, vpc, discovery.values, findings)

    def identities() -> None:
        discovery.profile_roles = shared.profile_roles()
        if location := cluster.iam.discovery_store:
            with reported(findings, "store", "spec.serviceAccountIssuerDiscovery.discoveryStore"):
                discovery.discovery_bucket = open_discovery_bucket(aws, settings, cluster, location, account)

    def groups() -> None:
        discovery.groups = describe_groups(aws, plan.cluster.name)
        pools = {group_name(cluster, group): group.name for group in cluster.groups if group.node_pool}
        for name in sorted(set(discovery.groups) - {group.name for group in aws_resources(plan).groups}):
            if name in pools:
                message = "Auto Scaling runs this group. Give Karpenter a new one, and then remove this one."
                findings.error("unchangeable", "spec.manager", message, f"InstanceGroup/{pools[name]}")
            else:
                findings.warning("unlisted-group", name, UNLISTED_GROUP)

    images = dict.fromkeys(group.image for group in plan.cluster.groups)
    together(
        zone,
        network,
        groups,
        identities,
        shared.check,
        partial(_zones, aws, plan, owned, findings),
        partial(_machine_types, aws, discovery, findings),
        *(partial(_image, aws, discovery, image, findings) for image in images),
    )
    if not findings.errors:
        live = discovery.groups
        discovery.plan, discovery.queue = discover_queue(
            aws, plan, [*live.values()], owned, values, settings, findings, outline=outline
        )
        # By the Plan as it was: a cluster that goes without the queue may still have kOps' hooks.
        discovery.hooks = read_hooks(aws, plan, live)
    return discovery


def _lasting_names(plan: Plan) -> dict[str, list[str]]:
    """Each machine's own disks and interfaces have the cluster's tag too, and are of no use here."""
    resources = aws_resources(plan)
    return {
        "volume": [volume.name for volume in resources.volumes],
        "network_interface": [interface.name for interface in resources.interfaces],
        "egress_only_gateway": [resources.egress_only_gateway.name] if resources.egress_only_gateway else [],
    }


def _with_live_balancers(aws: Aws, plan: Plan, settings: Settings) -> Plan:
    balancer = plan.cluster.api.balancer
    name = balancer_name(plan.cluster, API_BALANCER)
    if is_classic := bool(balancer and not balancer.stated_class and describe_classic(aws, name)):
        plan = build_plan(plan.cluster, plan.cloud, settings, classic_in_service=True)
    cluster = as_adopted(aws, plan)
    return plan if cluster is plan.cluster else build_plan(cluster, plan.cloud, settings, classic_in_service=is_classic)


def _image(aws: Aws, discovery: Discovery, name: str, findings: Findings) -> None:
    with reported(findings, "image", "spec.image"):
        image = find_image(aws, name)
        discovery.facts.images[name] = image.get("Name", name)
        discovery.facts.descriptions[name] = image.get("Platform") or image.get("Description", "")
        discovery.images.append(image)
        for group in discovery.plan.cluster.groups:
            if group.image != name:
                continue
            discovery.values[references.image(group.name)] = image["ImageId"]
            discovery.values[references.root_device(group.name)] = image["RootDeviceName"]
            for key, message in _misfits(group, image):
                findings.error("image", f"spec.{key}", message, f"InstanceGroup/{group.name}")


def _misfits(group: Group, image: Json) -> Iterator[tuple[str, str]]:
    """Yield what the Plan has got wrong about the image. The Launch link judges whether it can start."""
    root = image["RootDeviceName"]
    if ARCHITECTURES.get(image["Architecture"]) != group.architecture:
        machine = group.machine_type or "a group with no machineType"
        message = f"{group.image} is for {image['Architecture']}, but {machine} is {group.architecture}."
        yield "image", f"{message} Change one."
    if any(volume.device == root for volume in group.volumes):
        yield "volumes", f"{root} is the image's root device. Choose another, or size it with rootVolumeSize."


def _zones(aws: Aws, plan: Plan, owned: Owned, findings: Findings) -> None:
    in_use = {subnet["AvailabilityZone"] for subnet in owned.all["subnet"]}
    if all(subnet.zone in in_use for subnet in plan.cluster.network.subnets):
        return
    known = sorted(zone["ZoneName"] for zone in aws.call("ec2", "describe_availability_zones")["AvailabilityZones"])
    for index, subnet in enumerate(plan.cluster.network.subnets):
        if subnet.zone and subnet.zone not in known:
            message = f"This account has no zone {subnet.zone}. Choose from {', '.join(known)}."
            findings.error("missing", f"spec.subnets[{index}].zone", message)


def _machine_types(aws: Aws, discovery: Discovery, findings: Findings) -> None:
    named = {name: group for group in discovery.plan.cluster.groups for name in group.machine_types}
    batches = batched(sorted(named), FILTER_VALUES)
    offered = [offer for batch in batches for offer in describe(aws, "instance_type", {"instance-type": batch})]
    for offer in offered:
        size = Size(offer["VCpuInfo"]["DefaultVCpus"], offer["MemoryInfo"]["SizeInMiB"])
        discovery.facts.sizes[offer["InstanceType"]] = size
    discovery.machine_types = offered
    for name in sorted(named.keys() - {offer["InstanceType"] for offer in offered}):
        message = f"{aws.region} has no instance type {name}. Choose another."
        findings.error("missing", "spec.machineType", message, f"InstanceGroup/{named[name].name}")
