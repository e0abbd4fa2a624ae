"""How Auto Scaling runs a group: spot and mixed instances, processes, other people's balancers, warm pools."""

import math
import re
from fractions import Fraction

from .layers import Layers
from .section import Section
from .spec import Mix, Requirements, Role, Scaling, WarmPool

PROCESSES = (
    "AddToLoadBalancer",
    "AlarmNotification",
    "AZRebalance",
    "HealthCheck",
    "InstanceRefresh",
    "Launch",
    "ReplaceUnhealthy",
    "ScheduledActions",
    "Terminate",
)
LOWEST_PRICE = "lowest-price"
PRIORITIZED = "prioritized"
SPOT_STRATEGIES = (LOWEST_PRICE, "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized")
LEAST_SPOT_PRICE = 0.001
MOST_MACHINE_TYPES = 40
DAY = 86400
WARM_POOL_HOOK = "kops-warmpool"

_NUMBER = r"\d{1,15}(?:\.\d{1,15})?"
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_SUFFIXES = {
    "": Fraction(1),
    "m": Fraction(1, 1000),
    **{letter: Fraction(1000**power) for power, letter in enumerate("kMGT", 1)},
    **{f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGT", 1)},
}


def read_scaling(spec: Section, role: Role) -> Scaling:
    mix = _mix(spec)
    price = _spot_price(spec)
    rebalances = spec.get("capacityRebalance", False)
    if role == Role.CONTROL_PLANE and mix:
        message = "A control-plane node launches onto its own network interface from a plain template."
        spec.warning("mixedInstancesPolicy", "obsolete", f"{message} It runs on demand, on its machineType.")
        mix = None
        price = ""
    if role == Role.CONTROL_PLANE and rebalances:
        message = "A control-plane node cannot start before its predecessor has gone, so it is not replaced early."
        spec.warning("capacityRebalance", "obsolete", message)
        rebalances = False
    ending = spec.one_of("instanceInterruptionBehavior", ("terminate", "stop", "hibernate"), "terminate")
    if ending != "terminate":
        spec.unsupported("instanceInterruptionBehavior", f"Auto Scaling terminates spot instances; it cannot {ending}.")
    classic, target_groups = _external_balancers(spec)
    return Scaling(
        mix=mix,
        spot_price=price,
        protected=spec.get("instanceProtection", False),
        rebalances=rebalances,
        lifetime=_lifetime(spec),
        suspended=_suspended(spec),
        classic_balancers=classic,
        target_groups=target_groups,
    )


def read_warm_pool(cluster: Section, spec: Section, role: Role, scaling: Scaling) -> WarmPool | None:
    """Read a group's warm pool, whose fields override the cluster's one by one. A maxSize of 0 turns it off."""
    pool = Layers(cluster, spec).child("warmPool")
    if ("warmPool" not in spec and "warmPool" not in cluster) or pool.get("maxSize") == 0:
        return None
    if role not in (Role.NODE, Role.API_SERVER):
        if "warmPool" in spec:
            spec.error("warmPool", "conflict", "Only Node and APIServer groups can have a warm pool. Remove it.")
        return None
    uses_spot = scaling.mix.on_demand_percent < 100 if scaling.mix else scaling.spot_price
    if uses_spot:
        message = "A warm pool cannot hold spot instances. Set this group's warmPool.maxSize to 0, or run on demand."
        spec.error("warmPool", "conflict", message)
    low = whole_number(pool.source("minSize"), "minSize", 0, 0)
    high = pool.get("maxSize")
    if high is not None and high < low:
        pool.source("maxSize").error("maxSize", "value", f"{high} is less than the pool's minSize ({low}). Raise it.")
    hooked = pool.group.get("enableLifecycleHook") or pool.cluster.get("enableLifecycleHook")
    timeout = whole_number(pool.source("lifecycleHookTimeout"), "lifecycleHookTimeout", 600, 30, 7200)
    return WarmPool(low, high, WARM_POOL_HOOK if hooked else "", timeout)


def whole_number(section: Section, key: str, default: int, least: int, most: int | None = None) -> int:
    value: int = section.get(key, default)
    if value < least or (most is not None and value > most):
        bounds = f"{least} or more" if most is None else f"{least} to {most}"
        section.error(key, "value", f"The cloud takes {bounds} here, not {value}. Correct it.")
        return default
    return value


def _spot_price(spec: Section) -> str:
    price = spec.matching("maxPrice", _NUMBER, "a price in dollars an hour, such as 0.10")
    if price and float(price) <= LEAST_SPOT_PRICE:
        spec.error("maxPrice", "value", f"The cloud takes spot prices above {LEAST_SPOT_PRICE}. Raise it.")
    return price


def _mix(spec: Section) -> Mix | None:
    if "mixedInstancesPolicy" not in spec:
        return None
    policy = spec.child("mixedInstancesPolicy")
    types = policy.texts("instances")
    requirements = _requirements(policy.child("instanceRequirements")) if "instanceRequirements" in policy else None
    if types and requirements:
        policy.error("instanceRequirements", "conflict", "A group takes instances or instanceRequirements. Keep one.")
    if len(types) > MOST_MACHINE_TYPES:
        policy.error("instances", "value", f"A group takes {MOST_MACHINE_TYPES} types, not {len(types)}. Remove some.")

    def strategy(key: str, *names: str) -> str:
        # Types that are chosen by their size have no order to prioritize by.
        usable = [name for name in names if not (requirements and name.endswith(PRIORITIZED))]
        return policy.one_of(key, usable, usable[0])

    spot_strategy = strategy("spotAllocationStrategy", *SPOT_STRATEGIES)
    if spot_strategy != LOWEST_PRICE and policy.get("spotInstancePools"):
        policy.warning("spotInstancePools", "no-effect", f"Only the strategy {LOWEST_PRICE} counts pools.")
    return Mix(
        machine_types=types,
        requirements=requirements,
        on_demand_base=whole_number(policy, "onDemandBase", 0, 0),
        on_demand_percent=whole_number(policy, "onDemandAboveBase", 100, 0, 100),
        on_demand_strategy=strategy("onDemandAllocationStrategy", PRIORITIZED, LOWEST_PRICE),
        spot_strategy=spot_strategy,
        spot_pools=whole_number(policy, "spotInstancePools", 2, 1, 20) if spot_strategy == LOWEST_PRICE else None,
    )


def _requirements(section: Section) -> Requirements:
    cpus = _bounds(section.child("cpu"), 1)
    memory = _bounds(section.child("memory"), 1 << 20)
    return Requirements(cpus, memory, section.texts("excludedInstanceTypes"))


def _bounds(section: Section, unit: int) -> tuple[int, int | None]:
    def quantity(key: str) -> Fraction | None:
        text = section.matching(key, rf"{_NUMBER}({'|'.join(_SUFFIXES)})", "a quantity, such as 2 or 4Gi")
        number = text.rstrip("".join(_SUFFIXES))
        return Fraction(number) * _SUFFIXES[text.removeprefix(number)] / unit if text else None

    least = quantity("min") or 0
    most = quantity("max")
    if most is not None and math.floor(most) < max(math.ceil(least), 1):
        section.error("max", "value", "No instance type is within these bounds. Raise max, or give it a unit.")
    return math.ceil(least), None if most is None else math.floor(most)


def _lifetime(spec: Section) -> int:
    text = spec.matching("maxInstanceLifetime", rf"0|({_NUMBER}[hms])+", "a duration, such as 48h")
    seconds = int(sum(float(count) * _SECONDS[unit] for count, unit in re.findall(rf"({_NUMBER})([hms])", text)))
    if seconds and not DAY <= seconds <= 365 * DAY:
        spec.error("maxInstanceLifetime", "value", f"This is 24h to 8760h, or 0 for no limit, not {text}. Change it.")
    return seconds


def _suspended(spec: Section) -> tuple[str, ...]:
    known = {name.lower(): name for name in PROCESSES}
    given = spec.texts("suspendProcesses")
    for name in given:
        if name.lower() not in known:
            spec.error("suspendProcesses", "value", f"{name!r} is not known. Choose from {', '.join(PROCESSES)}.")
    return tuple(sorted({known[name.lower()] for name in given if name.lower() in known}))


def _external_balancers(spec: Section) -> tuple[tuple[str, ...], tuple[str, ...]]:
    names = set()
    arns = set()
    target_group = r"arn:[\w-]+:elasticloadbalancing:[\w-]+:\d+:targetgroup/[\w-]+/\w+"
    for entry in spec.children("externalLoadBalancers"):
        if not entry.text("loadBalancerName") and not entry.text("targetGroupArn"):
            entry.error("", "missing", "This names no balancer. Give it a loadBalancerName or a targetGroupArn.")
        names.add(entry.matching("loadBalancerName", r"[A-Za-z0-9-]{1,32}", "a Classic balancer's name"))
        arns.add(entry.matching("targetGroupArn", target_group, "a target group's ARN"))
    return tuple(sorted(names - {""})), tuple(sorted(arns - {""}))
