"""AWS's quotas, and the verdict on each."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .....core.verdicts import Hop, failed, passed, unknown
from .....manifest.spec import Role
from .....model.plan import Plan
from ..resources import aws_resources
from .order import Order, peak_surge

KIND = "quota"


class Quota(NamedTuple):
    # Its service and code in Service Quotas.
    service: str
    code: str
    title: str
    # None if the default says nothing of an account in use.
    default: int | None


ELASTIC_IPS = Quota("ec2", "L-0263D0A3", "Elastic IPs in the region", 5)
VPCS = Quota("vpc", "L-F678F1CE", "VPCs in the region", 5)
INTERNET_GATEWAYS = Quota("vpc", "L-A4707A72", "internet gateways in the region", 5)
NAT_GATEWAYS = Quota("vpc", "L-FE5A380F", "NAT gateways in a zone", 5)
ROUTES = Quota("vpc", "L-93826ACB", "routes in a route table", 500)
RULES = Quota("vpc", "L-0EA8095F", "rules in a security group", 60)
SECURITY_GROUPS = Quota("vpc", "L-2AFB9258", "security groups on an interface", 5)
BALANCERS = {
    "classic": Quota("elasticloadbalancing", "L-E9E9831D", "Classic load balancers in the region", 20),
    "network": Quota("elasticloadbalancing", "L-69A177A2", "Network load balancers in the region", 50),
}
# The former default, which no account is below, and what AWS grants at most.
FEWEST_ROUTES = 50
MOST_ROUTES = 1000

# Each family of vCPU quotas: the letters that start its types' names, and its codes for on-demand and spot.
_FAMILIES = {
    "Standard": ("a c d h i im is m r t z", "L-1216C47A", "L-34B43A08"),
    "DL": ("dl", "L-6E869C2A", "L-85EED4F7"),
    "F": ("f", "L-74FC7D96", "L-88CF9481"),
    "G and VT": ("g gr vt", "L-DB2E81BA", "L-3819A6DF"),
    "High Memory": ("u", "L-43DA4232", ""),
    "HPC": ("hpc", "L-F7808C92", ""),
    "Inf": ("inf", "L-1945791B", "L-B5D1601B"),
    "P": ("p", "L-417A185B", "L-7212CCBC"),
    "Trn": ("trn", "L-2C3B7624", "L-6B0D517C"),
    "X": ("x", "L-7295265B", "L-E3A00192"),
}
# AWS raises these by itself as an account is used, so their defaults are never assumed.
_VCPUS = {
    (letters, market == "spot"): Quota("ec2", code, f"vCPUs of {market} {family} instances", None)
    for family, (prefixes, *codes) in _FAMILIES.items()
    for market, code in zip(("on-demand", "spot"), codes, strict=True)
    for letters in prefixes.split()
    if code
}
_OTHERS = (ELASTIC_IPS, VPCS, INTERNET_GATEWAYS, NAT_GATEWAYS, ROUTES, RULES, SECURITY_GROUPS, *BALANCERS.values())
CODES = frozenset(quota.code for quota in (*_OTHERS, *_VCPUS.values()))


def vcpu_quota(machine_type: str, *, spot: bool) -> Quota | None:
    return _VCPUS.get((re.split(r"[^a-z]", machine_type)[0], spot))


class Need(NamedTuple):
    quota: Quota
    # What is counted, in words that take "needs".
    who: str
    # The count today, after the run, and with every group at its largest.
    used: int
    after: int
    grown: int
    # What the user can do instead of asking AWS, without a full stop.
    advice: str
    resource: str = ""


class Quotas:
    """The account's quotas, as far as slipway_quotas tells. A run that is online has a subclass that asks AWS."""

    # Without the account's usage, nothing shows whether the default still holds.
    trusts_defaults = False

    def __init__(self, given: Mapping[str, int]) -> None:
        self._given = given

    def unused_hops(self) -> Iterator[Hop]:
        for code in sorted(self._given.keys() - CODES):
            yield passed(KIND, "slipway_quotas", f"No quota {code} is checked.", f"Correct {code}, or remove it.")

    def known(self, quota: Quota) -> int | None:
        return self._given.get(quota.code)

    def judge(self, need: Need) -> Hop:
        quota = need.quota
        resource = need.resource or quota.code
        known = self.known(quota)
        limit = quota.default if known is None else known
        if limit is None or (known is None and need.used > limit):
            return unknown(KIND, resource, f"The account's quota of {quota.title} ({quota.code}) cannot be read.")
        source = "the quota" if known is not None else "the default quota"
        counts = f"{source} is {limit}, with {need.used} in use." if need.used else f"{source} is {limit}."
        fix = f"{need.advice}, or have AWS raise the quota {quota.code} of {quota.service}."
        if known is None:
            fix += f" If the account has more already, set slipway_quotas to {{{quota.code}: NUMBER}}."
        if need.after > max(limit, need.used):
            reason = f"{need.who} takes the {quota.title} to {need.after}, and {counts}"
            return (failed if known is not None or self.trusts_defaults else passed)(KIND, resource, reason, fix)
        if need.grown > max(limit, need.used):
            reason = f"At maxSize, and in a rolling update, the {quota.title} come to {need.grown}, and {counts}"
            return passed(KIND, resource, reason, fix)
        return passed(KIND, resource, f"The {quota.title} come to {max(need.after, need.grown)} at most, and {counts}")


def adding(quota: Quota, used: int, more: int, advice: str, where: str = "") -> Need:
    return Need(quota, f"Adding {more}{f' in {where}' if where else ''}", used, used + more, used + more, advice)


def rule_need(group: str, counted: str, held: int, peak: int, left: int) -> Need:
    """New rules are added before old ones are removed, so the `peak` must fit."""
    who = f"Giving {group} its {counted} rules"
    advice = "Shorten kubernetesApiAccess, sshAccess or nodePortAccess, such as with wider ranges"
    if left < peak:
        who += f", before {peak - left} old ones are removed,"
        advice += "; or remove the old rules first"
    return Need(RULES, who, held, peak, peak, advice, group)


def route_hops(plan: Plan, orders: list[Order], quotas: Quotas, at_once: int) -> Iterator[Hop]:
    network = plan.cluster.network
    nodes = [order for order in orders if order.role != Role.BASTION and network.has_pod_routes]
    # Someone else's table has a default route at least.
    fixed = max((len(table.routes) for table in aws_resources(plan).route_tables), default=1)
    running = sum(len(order.machines) for order in nodes)
    wanted = fixed + running + sum(order.lacking for order in nodes)
    largest = fixed + sum(order.max_size for order in nodes)
    grown = largest + peak_surge(((order, order.surge) for order in nodes), at_once)
    resource = "spec.networking" if nodes else "spec.subnets"
    advice = "Use fewer nodes, or a plugin that needs no routes, such as cilium" if nodes else "Remove additionalRoutes"
    if largest > MOST_ROUTES and not any(order.is_live for order in orders):
        reason = f"At maxSize a route table needs {largest} routes, and AWS's highest quota is {MOST_ROUTES}."
        yield failed(KIND, resource, reason, f"{advice}.")
    elif grown > FEWEST_ROUTES:
        who = f"A route for each node, which {network.plugin} needs," if nodes else "The manifest"
        yield quotas.judge(Need(ROUTES, who, running and fixed + running, wanted, grown, advice, resource))


def security_group_hops(order: Order, groups: int, quotas: Quotas) -> Iterator[Hop]:
    if groups > 1 and order.is_due:
        advice = f"Remove some additionalSecurityGroups of {order.name}"
        need = Need(SECURITY_GROUPS, f"The group {order.name}", 0, groups, groups, advice)
        yield quotas.judge(need._replace(resource="spec.additionalSecurityGroups"))
