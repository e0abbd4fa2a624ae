"""What a group asks Auto Scaling for. A planned group and a live one have the same shape, and get the same checks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .....core.verdicts import Hop, Link, Proof, failed, foreseen
from .....manifest.spec import Group, Role, Subnet
from .....model.chain import link_proof
from .....model.surge import limits
from ..machines import MachineGroup

Json = dict[str, Any]
# By the name of a group.
Hops = Mapping[str, Iterable[Hop]]


@dataclass(frozen=True)
class Order:
    name: str
    role: Role
    # A launch template's data, and an Auto Scaling group's settings.
    template: Json
    settings: Json
    subnets: frozenset[str]
    zones: tuple[str, ...]
    suspended: tuple[str, ...]
    # How many machines it must have, and how many above its size while they are replaced.
    wanted: int
    surge: int
    # Those that it has, as Auto Scaling lists them.
    machines: tuple[Json, ...] = ()
    # Whether a launch must work now: the group lacks machines, or this run changes what it launches.
    is_due: bool = True
    # Whether this run sets its types or its zones.
    moves: bool = True
    # Whether a fault is to be named by the cloud's id, and not by the manifest's field.
    is_live: bool = False

    @property
    def lacking(self) -> int:
        return max(self.wanted - len(self.machines), 0)

    @property
    def max_size(self) -> int:
        return int(self.settings["MaxSize"])

    @property
    def distribution(self) -> Json:
        return dict(self.settings.get("MixedInstancesPolicy", {}).get("InstancesDistribution", {}))

    @property
    def types(self) -> list[str]:
        """The types that run the template's image. None are named if Auto Scaling chooses them by their sizes."""
        overrides = self.settings.get("MixedInstancesPolicy", {}).get("LaunchTemplate", {}).get("Overrides")
        named = (entry for entry in overrides or [self.template] if "LaunchTemplateSpecification" not in entry)
        return [entry["InstanceType"] for entry in named if "InstanceType" in entry]

    @property
    def disks(self) -> dict[str, Json]:
        return disks_of(self.template)

    def on_demand(self, size: int) -> int:
        """Return how many of so many machines are not spot instances."""
        if self.template.get("InstanceMarketOptions", {}).get("MarketType") == "spot":
            return 0
        base = min(size, int(self.distribution.get("OnDemandBaseCapacity", 0)))
        percent = int(self.distribution.get("OnDemandPercentageAboveBaseCapacity", 100))
        return base + ((size - base) * percent + 99) // 100

    def resource(self, field: str, cloud_id: str) -> str:
        return cloud_id if self.is_live else f"spec.{field}"

    def fault(self, kind: str, resource: str, reason: str, fix: str) -> Hop:
        """Fail a launch that is due. Otherwise only warn, so that a running cluster can still be changed."""
        if self.is_due:
            return failed(kind, resource, reason, fix)
        return foreseen(kind, resource, f"{reason} The next launch of {self.name} will fail.", fix)


def disks_of(holder: Json) -> dict[str, Json]:
    """Return the EBS settings of a template or an image, by device."""
    return {entry["DeviceName"]: entry["Ebs"] for entry in holder.get("BlockDeviceMappings", []) if "Ebs" in entry}


def subnet_key(subnet: Subnet) -> str:
    """One shared subnet may be listed under two names."""
    return subnet.id or subnet.name


def surge_of(group: Group) -> int:
    return min(limits(group, group.max_size, can_surge=True)[0], group.max_size)


def peak_surge(surges: Iterable[tuple[Order, int]], at_once: int) -> int:
    """Return the most that these groups' surges take together. Only groups of workers roll `at_once`."""
    ranked = sorted(surges, key=lambda surge: -surge[1])
    of_workers = [amount for order, amount in ranked if order.role == Role.NODE]
    return max([sum(of_workers[:at_once]), *(amount for __, amount in ranked)])


def new_order(group: MachineGroup) -> Order:
    """Return the order of a group that is yet to be made."""
    spec = group.spec
    return Order(
        name=spec.name,
        role=spec.role,
        template=group.template,
        settings=group.settings,
        subnets=frozenset(map(subnet_key, spec.subnets)),
        zones=tuple(sorted({subnet.zone for subnet in spec.subnets})),
        suspended=spec.scaling.suspended,
        wanted=spec.min_size,
        surge=surge_of(spec),
    )


def group_proofs(orders: Iterable[Order], *checks: Hops) -> list[Proof]:
    return [
        link_proof(Link.LAUNCH, order.role, order.name, (hop for hops in checks for hop in hops.get(order.name, ())))
        for order in orders
    ]
