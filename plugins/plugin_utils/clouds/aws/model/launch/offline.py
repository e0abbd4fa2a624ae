"""The Launch link as far as the Plan alone tells, for an account that holds nothing yet."""

import re
from collections import Counter
from collections.abc import Iterator

from .....core.settings import Settings
from .....core.verdicts import Hop, Proof, failed, unknown
from .....manifest.spec import Cluster, Group
from .....model.chain import quota_proof
from .....model.plan import Plan
from .. import edge
from ..machines import security_groups_of
from ..resources import aws_resources
from .additions import additions_of
from .addresses import address_hops, planned_rooms, take_addresses
from .keys import key_uses, other_region_hop
from .order import Order, group_proofs, new_order
from .processes import suspension_hops
from .quotas import ELASTIC_IPS, Quotas, adding, route_hops, rule_need, security_group_hops

FEWER_ELASTIC_IPS = "Release unused Elastic IPs, or give private subnets an existing NAT gateway as their egress"
NOT_LOOKED_UP = "An offline run does not look up images, instance types, keys and what the account uses of its quotas."


def offline_proofs(plan: Plan, settings: Settings) -> list[Proof]:
    cluster = plan.cluster
    groups = aws_resources(plan).groups
    orders = [new_order(group) for group in groups]
    quotas = Quotas(settings.quotas)
    new = additions_of(plan, lambda kind, name: True)
    rooms = planned_rooms(cluster, {})
    routes = route_hops(plan, orders, quotas, settings.parallel_groups)
    shared = [*take_addresses(cluster, rooms, new), *routes, *_rule_hops(plan, quotas)]
    shared += quotas.unused_hops()
    if new.elastic_ips:
        shared.append(quotas.judge(adding(ELASTIC_IPS, 0, new.elastic_ips, FEWER_ELASTIC_IPS)))
    shared.append(unknown("quota", cluster.region, NOT_LOOKED_UP))
    pairs = zip(groups, orders, strict=True)
    own = {order.name: list(_group_hops(cluster, group.spec, order, quotas)) for group, order in pairs}
    addresses = address_hops(cluster, orders, rooms, {}, settings.parallel_groups)
    return [quota_proof(shared), *group_proofs(orders, own, addresses)]


def _group_hops(cluster: Cluster, group: Group, order: Order, quotas: Quotas) -> Iterator[Hop]:
    yield _image_hop(group)
    yield from filter(None, (other_region_hop(order, use, cluster.region) for use in key_uses(cluster, order)))
    yield from security_group_hops(order, len(security_groups_of(cluster, group)), quotas)
    # The group may have its machines already.
    yield from suspension_hops(order, order.suspended, is_needed=False)


def _image_hop(group: Group) -> Hop:
    """Publishers put an image's architecture in its name."""
    words = set(re.split(r"[^a-z0-9]+", group.image.lower().replace("x86_64", "amd64").replace("aarch64", "arm64")))
    named = words & {"amd64", "arm64"}
    if not named or group.architecture in named:
        return unknown("image", "spec.image", NOT_LOOKED_UP)
    reason = f"By its name, {group.image} is for {named.pop()}, but {group.machine_type} is {group.architecture}."
    return failed("image", "spec.image", reason, f"Change the image of {group.name}, or its machineType.")


def _rule_hops(plan: Plan, quotas: Quotas) -> Iterator[Hop]:
    """Count a prefix list as one rule: only AWS knows its size."""
    for group in edge.security_groups(plan):
        counts: Counter[str] = Counter()
        for rule in {edge.rule_name(group, "ingress", rule): rule for rule in group.ingress or ()}.values():
            is_range = "/" in rule.peer
            counts.update(["IPv6" if ":" in rule.peer else "IPv4"] if is_range else ["IPv4", "IPv6"])
        for family, count in counts.most_common(1):
            yield quotas.judge(rule_need(group.label, f"ingress {family}", 0, count, count))
