"""What a plan shows to be wrong on OpenStack, without asking the cloud."""

from ....core.settings import Settings
from ....manifest.documents import Manifest
from ....manifest.section import Section
from ....manifest.spec import Cluster, Role
from ....model.checks import has_ssh_key, why_no_ssh
from ....model.plan import Plan
from ..manifest.spec import openstack_spec
from .resources import openstack_resources

# Neutron's defaults; the API does not tell what a site has set.
USUAL_ROUTE_LIMIT = 30
USUAL_PAIR_LIMIT = 10
LONGEST_METADATA = 255


def check_openstack(plan: Plan, manifest: Manifest, settings: Settings) -> None:
    spec = manifest.cluster.spec
    cluster = plan.cluster
    findings = spec.origin.findings
    if settings.bootstrap_route == "load_balancer":
        message = "On OpenStack a server is known by the address that it calls from, which a balancer hides."
        findings.error("conflict", "slipway_bootstrap_route", f"{message} Use direct.")
    if settings.vpc_endpoints:
        findings.error("conflict", "slipway_vpc_endpoints", "Only AWS has VPC endpoints. Unset this.")
    _check_network(plan, spec)
    if cluster.push_reason:
        _check_push(cluster, spec, offline=settings.offline)
    for key in ("kubernetesApiAccess", "sshAccess", "nodePortAccess"):
        for entry in spec.texts(key):
            if entry.startswith("pl-"):
                spec.error(key, "value", f"{entry} is a prefix list, which only AWS has. List its ranges.")
    resources = {resource.name: resource for resource in manifest.groups}
    policies: dict[str, str] = {}
    for group in openstack_resources(plan).groups:
        resource = resources[group.spec.name]
        if policies.setdefault(group.name, group.placement.policy) != group.placement.policy:
            message = f"Another group shares the server group {group.name}, with another policy. Give both one."
            resource.top.error("metadata.annotations", "conflict", message)
        if len(group.placement.address_pairs) + cluster.network.has_pod_routes > USUAL_PAIR_LIMIT:
            message = f"With the one for its pods, a port has more than the usual {USUAL_PAIR_LIMIT} address pairs."
            resource.top.warning("metadata.annotations", "quota", f"{message} Ask whether this cloud takes more.")
    for slot in openstack_resources(plan).slots:
        for key, value in slot.metadata.items():
            if len(value) > LONGEST_METADATA:
                message = f"Nova takes metadata values of {LONGEST_METADATA} characters, and {key} is longer."
                resources[slot.group.spec.name].spec.error("cloudLabels", "value", f"{message} Shorten it.")


def _check_network(plan: Plan, spec: Section) -> None:
    network = plan.cluster.network
    if network.ipv6_only:
        spec.error("nonMasqueradeCIDR", "unsupported", "Slipway builds IPv4 clusters on OpenStack. Write such a range.")
    if network.pods_in_vpc:
        spec.error("networking", "conflict", "Only AWS can give pods addresses of the network's. Choose another.")
    if not openstack_resources(plan).router:
        message = "Beside existing subnets the cluster has no router of its own, so nothing would route this one."
        for section in spec.children("subnets"):
            if not section.text("id"):
                section.error("id", "missing", f"{message} Create it yourself, and give its id.")
    elif not openstack_spec(plan.cluster).external_network:
        message = "Without an external network, the machines reach neither their downloads nor OpenStack's API."
        advice = "Name one (`openstack network list --external`), or use existing subnets that have a default route."
        spec.error("cloudConfig.openstack.router.externalNetwork", "no-route", f"{message} {advice}")
    nodes = sum(slot.group.spec.role != Role.BASTION for slot in openstack_resources(plan).slots)
    if network.has_pod_routes and nodes > USUAL_ROUTE_LIMIT:
        message = f"{network.plugin} needs a route for each of {nodes} nodes, and Neutron's max_routes is usually"
        advice = "Ask whether this cloud takes more, or use a plugin that tunnels, such as calico."
        spec.warning("networking", "quota", f"{message} {USUAL_ROUTE_LIMIT}. {advice}")


def _check_push(cluster: Cluster, spec: Section, *, offline: bool) -> None:
    """Check that SSH reaches the control plane. The key is given at run time, so an offline plan may lack it."""
    report = spec.warning if offline and not has_ssh_key(cluster) else spec.error
    advice = "Or use a store on Swift, and set slipway_member_credential to user_data."
    for group in cluster.control_plane:
        if reason := why_no_ssh(cluster, group):
            message = f"{cluster.push_reason}, so the control plane is set up over SSH; but {reason}."
            report("configBase", "no-ssh", f"{message} {advice}")
