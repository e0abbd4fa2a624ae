"""The Launch link before the first write: the Plan's groups and additions, against the account."""

from collections.abc import Iterator
from dataclasses import replace

from .....module_utils.aws.security_groups.model import RuleCount
from .....module_utils.common.changes import Change
from ....core import references
from ....core.settings import Settings
from ....core.verdicts import Hop, Proof
from ....manifest.spec import Role
from ....model.chain import quota_proof
from ....model.plan import Plan
from ..launch import machines, profiles
from ..launch.catalog import Catalog
from ..launch.keys import key_hops
from ..launch.quotas import AccountQuotas, addition_hops
from ..launch.unseen import as_far_as_seen
from ..launch.vcpus import vcpu_hops
from ..live.reader import Reader
from ..machines.groups import staying_instances
from ..model.launch.additions import additions_of
from ..model.launch.addresses import address_hops, planned_rooms, take_addresses
from ..model.launch.order import Order, group_proofs, new_order
from ..model.launch.processes import suspension_hops
from ..model.launch.quotas import route_hops, rule_need, security_group_hops
from ..model.machines import MachineGroup, security_groups_of
from ..model.resources import aws_resources
from .context import AwsContext
from .discovery import Discovery

# The keys of a group and of its template that say which types run where.
PLACING = {"InstanceType", "MixedInstancesPolicy", "VPCZoneIdentifier", "AvailabilityZones"}
# A change of these, as of the node config, neither launches a machine nor makes AWS try the template.
HARMLESS = {
    *("UserData", "TagSpecifications", "tags"),
    *("SuspendedProcesses", "LoadBalancerNames", "TargetGroupARNs", "EnabledMetrics"),
}


class PlannedLaunches:
    def __init__(self, read: Reader, plan: Plan, discovery: Discovery, preview: AwsContext, settings: Settings) -> None:
        self._read = read
        self._plan = plan
        self._discovery = discovery
        self._preview = preview
        self._changes: dict[tuple[str, str], list[Change]] = {}
        for change in preview.changes:
            self._changes.setdefault((change.kind, change.name), []).append(change)
        self._groups = aws_resources(plan).groups
        self._orders = list(map(self._order, self._groups))
        self._catalog = Catalog(read, self._orders, discovery.images, discovery.machine_types)
        self._quotas = AccountQuotas(read, settings.quotas)
        self._at_once = settings.parallel_groups

    def proofs(self) -> list[Proof]:
        cluster = self._plan.cluster
        orders = self._orders
        new = additions_of(self._plan, self._creates)
        live = {
            subnet.spec.name: self._discovery.shared_subnets.get(subnet.spec.id)
            or self._discovery.owned.get("subnet", subnet.name)
            for subnet in aws_resources(self._plan).subnets
        }
        rooms = planned_rooms(cluster, {name: subnet for name, subnet in live.items() if subnet})
        shared = [
            *addition_hops(self._read, new, self._quotas),
            *self._quotas.unused_hops(),
            *take_addresses(cluster, rooms, new),
            *route_hops(self._plan, orders, self._quotas, self._at_once),
            *map(self._rule_hop, self._preview.rule_counts),
        ]
        pairs = zip(self._groups, orders, strict=True)
        own = {order.name: list(self._group_hops(group, order)) for group, order in pairs}
        addresses = address_hops(cluster, orders, rooms, self._catalog.known_types, self._at_once)
        vcpus = vcpu_hops(self._read, orders, self._catalog, self._quotas, self._at_once)
        return [*([quota_proof(shared)] if shared else []), *group_proofs(orders, own, addresses, vcpus)]

    def _rule_hop(self, count: RuleCount) -> Hop:
        counted = f"{count.direction} {count.family}"
        return self._quotas.judge(rule_need(count.group, counted, count.held, count.peak - count.old_icmp, count.left))

    def _creates(self, kind: str, name: str) -> bool:
        return any(change.action == "create" for change in self._changes.get((kind, name), ()))

    def _changed_keys(self, group: MachineGroup) -> set[str]:
        kinds = ("launch_template", "autoscaling_group")
        changes = (change for kind in kinds for change in self._changes.get((kind, group.name), ()))
        return {key for change in changes for key in change.after or ()}

    def _order(self, group: MachineGroup) -> Order:
        order = replace(new_order(group), template=self._preview.values.resolve(group.template))
        live = self._discovery.groups.get(group.name)
        if live is None:
            return order
        changed = self._changed_keys(group) - HARMLESS
        # A smaller group needs no launch, and may be what mends a fault.
        changed -= {key for key in ("MinSize", "MaxSize") if group.settings[key] <= live[key]}
        running = tuple(staying_instances(live))
        return replace(
            order,
            settings={**group.settings, "ServiceLinkedRoleARN": live.get("ServiceLinkedRoleARN")},
            machines=running,
            is_due=bool(changed) or len(running) < order.wanted,
            moves=not PLACING.isdisjoint(changed),
        )

    def _group_hops(self, group: MachineGroup, order: Order) -> Iterator[Hop]:
        """Discovery has seen that the image, the key pair, the profile and the security groups exist."""
        cluster = self._plan.cluster
        yield from machines.image_hops(order, self._catalog)
        yield from as_far_as_seen(machines.TYPE, "spec.machineType", machines.zone_hops(order, self._catalog))
        if group.spec.instance_profile and order.role != Role.BASTION:
            hops = profiles.profile_hops(self._read, order, group.spec.instance_profile)
            yield from as_far_as_seen(profiles.KIND, "spec.iam.profile", hops)
        yield from key_hops(self._read, cluster, self._preview.values[references.ACCOUNT], order)
        # A machine that runs with these security groups shows that the quota holds them.
        if not order.machines or "NetworkInterfaces" in self._changed_keys(group):
            yield from security_group_hops(order, len(security_groups_of(cluster, group.spec)), self._quotas)
        if order.suspended:
            yield from suspension_hops(order, order.suspended, is_needed=self._is_needed(order))

    def _is_needed(self, order: Order) -> bool:
        """A group may be held back on purpose, but not the control plane, nor every group of workers."""
        if order.role != Role.NODE:
            return order.role == Role.CONTROL_PLANE
        workers = (other for other in self._orders if other.role == Role.NODE)
        return not any(other.machines or (other.max_size and "Launch" not in other.suspended) for other in workers)
