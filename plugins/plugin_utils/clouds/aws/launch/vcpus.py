"""Whether the quotas of vCPUs leave room for the groups' machines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from .....module_utils.aws.batches import filters
from .....module_utils.aws.session import Json
from ....core.verdicts import Hop, unknown
from ....prover.world import UnseenError
from ..live.reader import Reader
from ..model.launch.order import Hops, Order, peak_surge
from ..model.launch.quotas import KIND, Need, Quota, Quotas, vcpu_quota
from .catalog import Catalog


def vcpu_hops(read: Reader, orders: list[Order], catalog: Catalog, limits: Quotas, at_once: int) -> Hops:
    """Nothing is read while no group can grow or changes: a replacement takes its predecessor's vCPUs."""
    growing = [order for order in orders if order.max_size > len(order.machines) or (order.moves and order.max_size)]
    if not growing:
        return {}
    try:
        return _judge(read, orders, {order.name for order in growing}, catalog, limits, at_once)
    except UnseenError as error:
        return {order.name: [unknown(KIND, "vCPUs", str(error))] for order in growing}


def _judge(
    read: Reader, orders: list[Order], growing: set[str], catalog: Catalog, limits: Quotas, at_once: int
) -> Hops:
    selection = filters({"instance-state-name": ["pending", "running"]})
    reservations = read.pages("ec2", "describe_instances", "Reservations", Filters=selection, MaxResults=1000)
    instances = [instance for reservation in reservations for instance in reservation["Instances"]]
    names = {*(instance["InstanceType"] for instance in instances), *(name for o in orders for name in o.types)}
    vcpus = {name: int(described["VCpuInfo"]["DefaultVCpus"]) for name, described in catalog.types(names).items()}
    held = {instance["InstanceId"]: _held(instance, vcpus) for instance in instances}
    used: Counter[Quota] = Counter()
    for counted in held.values():
        used.update(counted)

    after = Counter(used)
    grown = Counter(used)
    surges: list[tuple[Order, Counter[Quota]]] = []
    users: dict[Quota, list[str]] = defaultdict(list)
    for order in orders:
        kept = [machine for machine in order.machines if machine.get("InstanceType") in order.types]
        if not (at_most := _vcpus_of(order, order.max_size, vcpus)):
            continue
        # Machines of a type that the group no longer has are replaced.
        freed = _vcpus_of(order, len(kept), vcpus)
        for machine in order.machines:
            if machine.get("InstanceType") not in order.types:
                freed.update(held.get(machine["InstanceId"], {}))
        after.update(_vcpus_of(order, max(order.wanted, min(len(order.machines), order.max_size)), vcpus))
        after.subtract(freed)
        grown.update(at_most)
        grown.subtract(freed)
        surges.append((order, _vcpus_of(order, order.max_size + order.surge, vcpus) - at_most))
        for quota in at_most if order.name in growing else ():
            users[quota].append(order.name)

    hops: dict[str, list[Hop]] = defaultdict(list)
    for quota, groups in users.items():
        advice = "Use fewer or smaller machines, stop unused instances"
        surge = peak_surge(((order, taken[quota]) for order, taken in surges), at_once)
        need = Need(quota, "Starting the wanted machines", used[quota], after[quota], grown[quota] + surge, advice)
        hop = limits.judge(need)
        for name in groups:
            hops[name].append(hop)
    return hops


def _held(instance: Json, vcpus: Mapping[str, int]) -> dict[Quota, int]:
    name = instance["InstanceType"]
    market = instance.get("InstanceLifecycle")
    quota = vcpu_quota(name, spot=market == "spot")
    # Dedicated Hosts and Capacity Blocks have quotas of their own.
    is_counted = market in (None, "spot") and instance["Placement"].get("Tenancy") != "host"
    return {quota: vcpus.get(name, 0)} if quota and is_counted else {}


def _vcpus_of(order: Order, size: int, vcpus: Mapping[str, int]) -> Counter[Quota]:
    """Return the least that so many machines take. Nothing is certain if their types are of several families."""
    least = min((vcpus.get(name, 0) for name in order.types), default=0)
    taken: Counter[Quota] = Counter()
    if order.template.get("Placement", {}).get("Tenancy") != "host":
        for quota, count in _shares(order, size):
            taken[quota] = count * least
    return +taken


def _shares(order: Order, size: int) -> Iterator[tuple[Quota, int]]:
    on_demand = order.on_demand(size)
    for spot, count in ((False, on_demand), (True, size - on_demand)):
        families = {vcpu_quota(name, spot=spot) for name in order.types}
        if len(families) == 1 and (quota := families.pop()):
            yield quota, count
