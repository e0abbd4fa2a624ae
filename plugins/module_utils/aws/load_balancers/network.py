"""One Network balancer, with its target groups and listeners."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict

from ...common.changes import without_none
from ..errors import ignoring
from ..placeholders import placeholder
from ..problems import refuse
from ..session import Aws, Json
from ..tags import tag_list
from .model import Attributes, LoadBalancer, LoadBalancerResult, Subnet
from .network_api import PAGE_SIZE, plan_attributes, plan_tags
from .network_listeners import NetworkListeners
from .placement import NOT_VISIBLE_YET, plan_placement, plan_subnet_moves, record_creation, wanted_vpc
from .plan import BALANCER, BalancerPlan
from .references import check_references
from .tagging import read_tags
from .target_groups import TargetGroups

# The attributes that `cross_zone` and the fields of `access_logs` stand for.
NAMED_ATTRIBUTES = {
    "cross_zone": "load_balancing.cross_zone.enabled",
    "enabled": "access_logs.s3.enabled",
    "bucket": "access_logs.s3.bucket",
    "prefix": "access_logs.s3.prefix",
}
_ADDRESS_FIELDS = {"allocation_id": "AllocationId", "private_address": "PrivateIPv4Address"}


def describe_network(aws: Aws, name: str) -> Json | None:
    """Return the balancer as AWS describes it. It may be of another type that shares the API."""
    if aws.shares_answers:
        return next((live for live in all_balancers(aws) if live["LoadBalancerName"] == name), None)
    with ignoring("LoadBalancerNotFound"):
        return next(iter(aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", Names=[name])), None)
    return None


def all_balancers(aws: Aws) -> list[Json]:
    """Return the region's balancers of every type but Classic."""
    return aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", PageSize=PAGE_SIZE)


def require_network(live: Json) -> None:
    if live.get("Type", "network") != "network":
        refuse([f"load balancer {live['LoadBalancerName']}: one of type {live['Type']} has that name. Use another."])


class NetworkBalancer:
    def __init__(self, plan: BalancerPlan) -> None:
        self._plan = plan
        self._balancer = plan.balancer
        self._live: Json = describe_network(plan.aws, plan.balancer.name) or {}

    def reconcile(self, check: bool) -> LoadBalancerResult:
        plan = self._plan
        balancer = self._balancer
        require_network(self._live)
        arn = self._live.get("LoadBalancerArn")
        groups = TargetGroups(plan)
        listeners = NetworkListeners(plan, groups, arn)
        involved = sorted({*groups.listed, *listeners.named_groups()} & set(groups.live))
        vpc_id = self._live.get("VpcId")
        if involved and not vpc_id:
            vpc_id = wanted_vpc(plan)
        for name in involved:
            groups.check_placement(name, arn, vpc_id)
        candidates = groups.purge_candidates(arn, vpc_id)
        tagged = [name for name in involved if name in groups.listed and groups.sets_tags(name)]
        arns = [arn] if arn and (balancer.tags or balancer.purge_tags) else []
        arns += [groups.arns[name] for name in tagged + candidates + groups.unwanted]
        tags = read_tags(plan.aws, "elbv2", arns + listeners.purge_candidates())

        if arn:
            plan_tags(plan, BALANCER, balancer.name, arn, tags.get(arn, {}), balancer.tags, balancer.purge_tags)
            self._plan_update()
        else:
            plan.defer(self._create, record_creation(plan))
        self._check_addresses(self._live.get("Scheme", balancer.scheme))
        plan_attributes(plan, BALANCER, balancer.name, _attributes(balancer), self._arn)
        groups.plan(tags, lambda: self._live["VpcId"])
        used = listeners.plan(tags, self._arn)
        groups.plan_removals(candidates, used, tags)
        check_references(plan, vpc_id)
        changes = plan.run(check)
        return LoadBalancerResult(
            changes,
            self._live.get("DNSName") or placeholder(BALANCER, balancer.name),
            self._live.get("CanonicalHostedZoneId") or placeholder("load_balancer_zone", balancer.name),
            self._arn(),
            {name: groups.arns[name] for name in sorted({*groups.listed, *used}) if name in groups.arns},
            dict(sorted(listeners.arns.items())),
            plan.warnings,
        )

    def _arn(self) -> str:
        return self._live.get("LoadBalancerArn") or placeholder("load_balancer_arn", self._balancer.name)

    def _create(self, settings: Json) -> None:
        balancer = self._balancer
        created = self._place(
            "create_load_balancer",
            Name=balancer.name,
            Type="network",
            Scheme=balancer.scheme,
            IpAddressType=balancer.ip_address_type,
            SecurityGroups=settings.get("security_groups"),
            SubnetMappings=_subnet_mappings(balancer.subnets or ()),
            Tags=tag_list({**balancer.tags, **self._plan.ownership.tags}) or None,
        )
        self._live = created["LoadBalancers"][0]

    def _plan_update(self) -> None:
        plan = self._plan
        arn = self._arn()
        security_groups = plan_placement(plan, self._live)
        if security_groups:
            plan.defer(self._place, "set_security_groups", LoadBalancerArn=arn, SecurityGroups=security_groups)
        self._plan_subnets()
        family = self._balancer.ip_address_type
        have = {"ip_address_type": self._live.get("IpAddressType", "ipv4")}
        if plan.update(BALANCER, self._balancer.name, have, {"ip_address_type": family}):
            plan.defer(self._place, "set_ip_address_type", LoadBalancerArn=arn, IpAddressType=family)

    def _plan_subnets(self) -> None:
        have = {zone["SubnetId"]: live_subnet(zone) for zone in self._live["AvailabilityZones"]}
        want = {subnet.id: subnet for subnet in self._balancer.subnets or ()}
        # The subnets that stay are sent with the addresses that they have.
        subnets = want | have
        for move in plan_subnet_moves(self._plan, set(have)):
            mappings = _subnet_mappings(subnets[subnet_id] for subnet_id in sorted(move))
            self._plan.defer(self._place, "set_subnets", LoadBalancerArn=self._arn(), SubnetMappings=mappings)
        self._plan.reject(
            f"AWS cannot change its {field} in {kept}. Take that subnet out in one run, and put it back in the next."
            for kept in sorted(set(have) & set(want))
            for field in _ADDRESS_FIELDS
            if getattr(want[kept], field) not in (None, getattr(have[kept], field))
        )

    def _check_addresses(self, scheme: str | None) -> None:
        field = {"internal": "allocation_id", "internet-facing": "private_address"}.get(scheme or "")
        if field and any(getattr(subnet, field) for subnet in self._balancer.subnets or ()):
            problem = f"an {scheme} balancer cannot have a subnet's {field}. Leave it out, or change the scheme."
            self._plan.reject([problem])

    def _place(self, operation: str, **params: object) -> Json:
        return self._plan.aws.briefly(NOT_VISIBLE_YET, "elbv2", operation, **params)


def live_subnet(zone: Json) -> Subnet:
    addresses = {key: value for address in zone.get("LoadBalancerAddresses", ()) for key, value in address.items()}
    allocation_id = addresses.get("AllocationId")
    return Subnet(zone["SubnetId"], allocation_id, None if allocation_id else addresses.get("PrivateIPv4Address"))


def _subnet_mappings(subnets: Iterable[Subnet]) -> list[Json]:
    fields = {"id": "SubnetId", **_ADDRESS_FIELDS}
    return [without_none({key: getattr(subnet, name) or None for name, key in fields.items()}) for subnet in subnets]


def _attributes(balancer: LoadBalancer) -> Attributes:
    stated = {"cross_zone": balancer.cross_zone, **(asdict(balancer.access_logs) if balancer.access_logs else {})}
    return {**balancer.attributes, **without_none({key: stated.get(field) for field, key in NAMED_ATTRIBUTES.items()})}
