"""The order in which a cluster leaves AWS. Machines go first: while they run, Kubernetes makes more."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from .....module_utils.aws.records.model import Zone
from .....module_utils.aws.records.names import canonical
from .....module_utils.aws.records.zones import ZoneNotFound, find_zone
from .....module_utils.aws.session import Aws
from .....module_utils.common import tags
from .....module_utils.common.errors import SlipwayError
from ....manifest.spec import Cluster
from ....model.plan import Plan
from ....provider.removal import Removal, Step
from ....provider.session import Session
from ..apply.own_records import Claim, existing_zones, read_claims, record_removals
from ..apply.zone import zone_selection
from ..live.ec2 import owned_by, tags_of
from ..machines.addresses import addresses_of
from ..model.resources import aws_resources
from . import balancers, blockers, firewall, identities, machines, network, volumes
from .account import Account, id_of
from .queue import QueueFinder

Finder = Callable[[Account], list[Removal]]
Check = Callable[[Account], list[str]]


def cluster_steps(aws: Aws, cloud: Session, plan: Plan) -> list[Step]:
    account = Account(aws, plan.cluster)
    shared_groups = aws_resources(plan).shared_security_groups
    _refuse_if_shared_and_owned(account, shared_groups)
    claims = read_claims(cloud.store)
    planned_zone = _planned_zone(aws, plan)
    zones = existing_zones(aws, (claim for claim in claims if not planned_zone or claim.zone != planned_zone.id))
    if planned_zone:
        zones.append(planned_zone)
        claims += _planned_claims(account, plan, planned_zone)
    tenants = partial(network.Tenants(account), account)

    def step(
        title: str,
        *finders: Finder,
        checks: Sequence[Check] = (),
        of_network: bool = False,
        # For what a running cluster can add to, and what an earlier step changes.
        looks_again: bool = False,
        lingers: bool = False,
    ) -> Step:
        return Step(
            title,
            lambda: [removal for find in finders for removal in find(account)],
            obstacles=tenants if of_network else list,
            blockers=lambda: [blocker for check in checks for blocker in check(account)],
            trusts_first_look=not looks_again,
            is_immediate=not lingers,
        )

    def own(*kinds: str) -> Finder:
        return lambda __: account.removals(*kinds)

    files = partial(identities.discovery_files, settings=cloud.settings, account_id=cloud.traces.place.account)
    queue = QueueFinder(cloud.traces.place.account)
    associations = partial(network.zone_associations, zones=zones)
    # AWS itself refuses to delete a protected balancer, so each is asked once.
    own_balancers = partial(balancers.balancers, protected=cache(partial(balancers.has_protection, account)))
    return [
        step("the machines", machines.ClusterMachines(account), lingers=True),
        replace(step("the queue and its rules", queue), unseen=partial(queue.unseen, account)),
        # Before their targets: a released address may become someone else's.
        step("the records", lambda __: record_removals(aws, zones, claims)),
        step("the balancers", own_balancers, looks_again=True),
        step("the volumes", volumes.volumes, looks_again=True, lingers=True),
        step("the interfaces", network.interfaces, looks_again=True),
        step("the launch templates", machines.templates, looks_again=True),
        step("the target groups", balancers.target_groups, checks=[blockers.users_of_target_groups], looks_again=True),
        step("the key pairs and instance profiles", machines.key_pairs, identities.profiles),
        step("the roles", identities.roles, identities.providers, files, checks=[identities.profiles_of_others]),
        step("the pod routes", network.pod_routes, looks_again=True),
        step("the marks on shared resources", network.tags_on_shared_subnets, firewall.tagged_rules_in_shared_groups),
        # Whatever else lives in the network would lose its route to the internet with these.
        step("the NAT gateways", own("nat_gateway"), checks=[blockers.interface_users], of_network=True, lingers=True),
        step("the endpoints", network.endpoints, of_network=True, lingers=True),
        step("the addresses", network.addresses, looks_again=True),
        step("the subnets", own("subnet"), network.internet_gateways, associations, of_network=True),
        step("the route tables", network.route_tables, checks=[blockers.users_of_route_tables]),
        step(
            "the security groups",
            partial(firewall.untagged_rules_in_shared_groups, named=shared_groups),
            firewall.groups,
            checks=[partial(blockers.rules_of_others, shared_groups=shared_groups)],
            looks_again=True,
        ),
        step("the VPC", own("vpc"), checks=[blockers.contents_of_vpc]),
        step("the DHCP options", own("dhcp_options"), checks=[blockers.users_of_dhcp_options]),
    ]


def group_steps(aws: Aws, cluster: Cluster, group: str) -> list[Step]:
    account = Account(aws, cluster)
    return [
        Step(f"the machines of {group}", partial(machines.group_with_instances, account, group)),
        Step(f"the launch template of {group}", partial(machines.templates, account, group)),
    ]


def member_steps(aws: Aws, cluster: Cluster, group: str, volume_names: Collection[str]) -> list[Step]:
    account = Account(aws, cluster)
    of_group = {**owned_by(cluster.name), f"tag:{tags.GROUP}": group}

    def addresses() -> list[Removal]:
        interfaces = [
            account.removal("network_interface", live) for live in account.find("network_interface", of_group)
        ]
        return interfaces + [network.address_removal(account, live) for live in account.find("elastic_ip", of_group)]

    def etcd_volumes() -> list[Removal]:
        named = account.find("volume", {**owned_by(cluster.name), "tag:Name": list(volume_names)})
        return [account.removal("volume", volume) for volume in named]

    return [
        *group_steps(aws, cluster, group),
        Step(f"the addresses of {group}", addresses),
        Step(f"the etcd volumes of {group}", etcd_volumes),
    ]


def _planned_zone(aws: Aws, plan: Plan) -> Zone | None:
    with suppress(ZoneNotFound):
        return find_zone(aws, **zone_selection(plan.cluster)) if plan.records else None
    return None


def _planned_claims(account: Account, plan: Plan, zone: Zone) -> list[Claim]:
    """Claim the planned records too: an earlier release, or an interrupted run, may not have listed them."""
    live = (*balancers.classic_balancers(account), *balancers.other_balancers(account))
    interfaces = [nic for nic in network.own_interfaces(account).values() if account.owns(tags_of(nic))]
    targets = (
        *filter(None, addresses_of(interfaces).values()),
        *(item["DNSName"].lower() for item in live if "DNSName" in item),
    )
    return [Claim(zone.id, canonical(item.name), kind, targets) for item in plan.records for kind in ("A", "AAAA")]


def _refuse_if_shared_and_owned(account: Account, shared_groups: list[str]) -> None:
    cluster = account.cluster
    subnets = account.cluster.network.subnets
    named = {cluster.network.id, *shared_groups}
    named.update(value for item in subnets for value in (item.id, item.egress, item.nat_public_ip))
    named.update(value for group in cluster.groups for value in group.additional_security_groups)
    named.update(item.allocation_id for item in (cluster.api.balancer.subnets if cluster.api.balancer else ()))
    kinds = ("vpc", "subnet", "nat_gateway", "elastic_ip", "security_group")
    owned = ((id_of(kind, item), item.get("PublicIp")) for kind in kinds for item in account.own(kind))
    if both := sorted(key for key, address in owned if key in named or address in named):
        raise SlipwayError(
            f"The manifest names {', '.join(both)} as shared, but the tag {tags.ownership(cluster.name)} says owned. "
            "Nothing was changed. To keep one, set its tag to shared; to delete it, take its id out of the manifest."
        )
