"""The Launch link of a live cluster: whether each group has its machines, and could launch another."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property

from .....module_utils.aws.batches import FILTER_VALUES, batched
from .....module_utils.aws.session import Json
from ....core.fixes import APPLY, REBUILD
from ....core.settings import Settings
from ....core.verdicts import Hop, Proof, failed, passed
from ....manifest.spec import Role
from ....model.chain import quota_proof
from ....model.plan import Plan
from ....prover.world import UnseenError
from ....provider.reader import prefetch
from ..launch import machines, profiles
from ..launch.catalog import Catalog
from ..launch.keys import key_hops
from ..launch.quotas import AccountQuotas
from ..launch.unseen import as_far_as_seen
from ..launch.vcpus import vcpu_hops
from ..live.identities import role_of
from ..live.network import LiveNetwork
from ..live.reader import Reader
from ..machines.groups import staying_instances
from ..model.launch.addresses import Room, address_hops
from ..model.launch.order import Order, group_proofs, surge_of
from ..model.launch.processes import suspension_hops
from ..model.launch.quotas import route_hops
from .fleet import Fleet, LiveGroup, Template

ACTIVITIES_IN_A_PAGE = 100
# A machine that is ended as it starts, as for want of its key, leaves its launch cancelled.
UNSUCCESSFUL = ("Failed", "Cancelled")
# Auto Scaling keeps trying a launch that fails, so a failure older than this was for some earlier demand.
RECENT = timedelta(hours=3)
NEEDED_TO_REPLACE = frozenset(("HealthCheck", "ReplaceUnhealthy", "Terminate"))


class LiveLaunches:
    def __init__(self, read: Reader, plan: Plan, fleet: Fleet, network: LiveNetwork, settings: Settings) -> None:
        self._read = read
        self._plan = plan
        self._fleet = fleet
        self._network = network
        self._specs = {group.name: group for group in plan.cluster.groups}
        self._orders = list(map(self._order, fleet.groups))
        self._catalog = Catalog(read, self._orders)
        self._quotas = AccountQuotas(read, settings.quotas)
        self._at_once = settings.parallel_groups

    def proofs(self) -> list[Proof]:
        """Give a group's causes before its lack of machines, which is their effect."""
        orders = self._orders
        prefetch(lambda: self._catalog.images, lambda: self._key_pairs)
        own = {
            order.name: list(self._group_hops(g, order)) for g, order in zip(self._fleet.groups, orders, strict=True)
        }
        vcpus = vcpu_hops(self._read, orders, self._catalog, self._quotas, self._at_once)
        addresses = address_hops(self._plan.cluster, orders, self._rooms(), self._catalog.known_types, self._at_once)
        sizes = {}
        for order in orders:
            causes = (hop for hops in (own, addresses, vcpus) for hop in hops.get(order.name, ()))
            sizes[order.name] = [self._size_hop(order, causes)]
        can_grow = any(order.max_size > len(order.machines) for order in orders)
        routes = list(route_hops(self._plan, orders, self._quotas, self._at_once)) if can_grow else []
        return [*group_proofs(orders, own, addresses, vcpus, sizes), *([quota_proof(routes)] if routes else [])]

    def _template(self, group: LiveGroup) -> Template | None:
        """The Boot link tells of a template that is gone or cannot be read."""
        with suppress(UnseenError):
            return self._fleet.template(group.description)
        return None

    def _order(self, group: LiveGroup) -> Order:
        live = group.description
        template = self._template(group)
        running = tuple(instance for instance in staying_instances(live) if self._exists(instance["InstanceId"]))
        # With weights, the desired capacity is not a number of machines.
        capacity = sum(int(instance.get("WeightedCapacity") or 1) for instance in running)
        lacking = max(live["DesiredCapacity"] - capacity, 0)
        spec = self._specs.get(group.name)
        return Order(
            name=group.name or live["AutoScalingGroupName"],
            role=group.role,
            template=template.data if template else {},
            settings=live,
            subnets=frozenset(group.subnets),
            zones=tuple(sorted(live["AvailabilityZones"])),
            suspended=tuple(process["ProcessName"] for process in live.get("SuspendedProcesses", [])),
            wanted=len(running) + lacking,
            surge=surge_of(spec) if spec else 0,
            machines=running,
            is_due=bool(lacking) or not running,
            moves=False,
            is_live=True,
        )

    def _exists(self, instance_id: str) -> bool:
        """A group that does not check its machines' health still lists one that has been terminated."""
        with suppress(UnseenError):
            return instance_id in self._instance_ids
        return True

    @cached_property
    def _instance_ids(self) -> set[str]:
        return {instance["InstanceId"] for instance in self._fleet.instances}

    def _group_hops(self, group: LiveGroup, order: Order) -> Iterator[Hop]:
        name = group.description["AutoScalingGroupName"]
        if template := self._template(group):
            yield from as_far_as_seen(machines.IMAGE, name, machines.image_hops(order, self._catalog, self._proven))
            yield from as_far_as_seen(machines.TYPE, name, machines.zone_hops(order, self._catalog))
            yield from as_far_as_seen("key-pair", name, self._key_pair_hops(order))
            yield from as_far_as_seen(profiles.KIND, template.profile, self._profile_hops(order, template.profile))
            yield from as_far_as_seen("security-group", name, self._network_hops(order, template))
            yield from as_far_as_seen("placement", name, self._placement_hops(order))
            yield from key_hops(self._read, self._plan.cluster, self._fleet.account, order)
        spec = self._specs.get(group.name)
        yield from suspension_hops(order, spec.scaling.suspended if spec else (), is_needed=True)

    def _profile_hops(self, order: Order, profile: str) -> Iterator[Hop]:
        # A bastion's is read only if it is in doubt.
        if not profile or (order.role == Role.BASTION and not order.is_due):
            return
        # The Identify link tells of a worker's that is gone.
        if order.role != Role.NODE or role_of(self._read, profile):
            yield from profiles.profile_hops(self._read, order, profile)

    @cached_property
    def _proven(self) -> set[tuple[str, str]]:
        with suppress(UnseenError):
            return {(instance["ImageId"], instance["InstanceType"]) for instance in self._fleet.instances}
        return set()

    @cached_property
    def _key_pairs(self) -> set[str]:
        names = sorted({order.template["KeyName"] for order in self._orders if order.template.get("KeyName")})
        found = (
            pair for batch in batched(names, FILTER_VALUES) for pair in self._read.ec2("key_pair", {"key-name": batch})
        )
        return {pair["KeyName"] for pair in found}

    def _key_pair_hops(self, order: Order) -> Iterator[Hop]:
        if not (name := order.template.get("KeyName")):
            return
        if name in self._key_pairs:
            yield passed("key-pair", name, "The key pair exists.")
        else:
            fix = "Import it again, or run " + APPLY + " with the public key or another spec.sshKeyName."
            yield order.fault("key-pair", name, f"The key pair {name} has been deleted.", fix)

    def _network_hops(self, order: Order, template: Template) -> Iterator[Hop]:
        groups = {live["GroupId"] for live in self._network.listed("security_group")}
        for name in template.security_groups:
            if name.startswith("sg-") and name not in groups:
                reason = f"{template.title} names the security group {name}, which the VPC does not have."
                yield order.fault("security-group", name, reason, REBUILD)
        gone = sorted(order.subnets - {live["SubnetId"] for live in self._network.listed("subnet")})
        for name in gone:
            reason = f"{order.name} launches into the subnet {name}, which the VPC does not have."
            hop = order.fault if len(gone) == len(order.subnets) else passed
            yield hop("subnet", name, reason, REBUILD)

    def _placement_hops(self, order: Order) -> Iterator[Hop]:
        name = order.settings.get("PlacementGroup") or order.template.get("Placement", {}).get("GroupName")
        if not name:
            return
        listed = self._read.pages("ec2", "describe_placement_groups", "PlacementGroups")
        if any(live["GroupName"] == name and live["State"] == "available" for live in listed):
            yield passed("placement", name, "The placement group is available.")
        else:
            fix = f"Create it, or take it out of {order.name} and its launch template."
            yield order.fault("placement", name, f"The placement group {name} is not available.", fix)

    def _rooms(self) -> dict[str, Room]:
        with suppress(UnseenError):
            subnets = (live for live in self._network.listed("subnet") if not live.get("Ipv6Native"))
            return {s["SubnetId"]: Room(s["SubnetId"], s["SubnetId"], s["AvailableIpAddressCount"]) for s in subnets}
        return {}

    def _size_hop(self, order: Order, causes: Iterable[Hop]) -> Hop:
        """A group that lacks machines with no sign of a fault is only scaling."""
        name = order.settings["AutoScalingGroupName"]
        size = f"{order.name} has {len(order.machines)} of {order.wanted} machines."
        if not order.lacking:
            return passed("capacity", name, size)
        is_held = any(hop.failed for hop in causes) or not NEEDED_TO_REPLACE.isdisjoint(order.suspended)
        with suppress(UnseenError):
            launch = self._last_launch(name)
            if launch.get("StatusCode") in UNSUCCESSFUL and (is_held or _is_recent(launch)):
                quoted = " ".join(str(launch.get("StatusMessage") or launch["Description"]).split())
                fix = "Remove that cause. Auto Scaling then tries again by itself."
                return failed("capacity", name, f'{size} Auto Scaling says: "{quoted}"', fix)
        hop = failed if is_held or self._is_missed(order) else passed
        return hop("capacity", name, size, "Look at the group's activity in Auto Scaling, if no machine follows soon.")

    def _is_missed(self, order: Order) -> bool:
        """Tell whether the cluster is not whole without the machines, however soon they come."""
        has_workers = any(other.machines for other in self._orders if other.role == Role.NODE)
        return order.role == Role.CONTROL_PLANE or (order.role == Role.NODE and not has_workers)

    def _last_launch(self, name: str) -> Json:
        """Return the group's newest launch that has ended. One page of the account's usually serves every group."""
        for selection in ({}, {"AutoScalingGroupName": name}):
            page = self._read.call(
                "autoscaling", "describe_scaling_activities", MaxRecords=ACTIVITIES_IN_A_PAGE, **selection
            )
            own = (activity for activity in page["Activities"] if activity["AutoScalingGroupName"] == name)
            launches = [activity for activity in own if activity.get("Description", "").startswith("Launching")]
            ended = [launch for launch in launches if launch["StatusCode"] in (*UNSUCCESSFUL, "Successful")]
            if ended or not page.get("NextToken"):
                break
        return max(ended, key=lambda launch: launch["StartTime"], default={})


def _is_recent(launch: Json) -> bool:
    return bool(datetime.now(UTC) - launch["StartTime"] < RECENT)
