"""One Network balancer, with its target groups and listeners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from ...common.changes import Change
from ..ownership import Ownership
from ..placeholders import placeholder
from ..problems import refuse
from ..session import Aws, AwsError, Json
from ..tags import tag_list
from .model import Attributes, LoadBalancer, LoadBalancerResult, Subnet
from .network_api import plan_attributes, read_tags, write
from .network_listeners import NetworkListeners
from .placement import NOT_VISIBLE_YET, creation_problems, describe_subnets, placement_problems, subnet_moves
from .plan import Steps
from .target_groups import TargetGroups

_KIND = "load_balancer"
_ADDRESS_FIELDS = {"allocation_id": "AllocationId", "private_address": "PrivateIPv4Address"}


def describe_network(aws: Aws, name: str) -> Json | None:
    """Return the balancer as AWS describes it. It may be of another type that shares the API."""
    try:
        found = aws.pages("elbv2", "describe_load_balancers", "LoadBalancers", Names=[name])
    except AwsError as error:
        if error.code == "LoadBalancerNotFound":
            return None
        raise
    return found[0] if found else None


class NetworkBalancer:
    def __init__(self, aws: Aws, balancer: LoadBalancer, ownership: Ownership, guard_tags: Sequence[str]) -> None:
        self._aws = aws
        self._balancer = balancer
        self._ownership = ownership
        self._guard_tags = guard_tags
        self._where = f"load balancer {balancer.name}"
        self._steps = Steps()
        self._live: Json = describe_network(aws, balancer.name) or {}

    def reconcile(self, check: bool) -> LoadBalancerResult:
        aws = self._aws
        steps = self._steps
        balancer = self._balancer
        if self._live.get("Type", "network") != "network":
            refuse([f"{self._where}: one of type {self._live['Type']} has that name. Use another."])
        arn = self._live.get("LoadBalancerArn")
        groups = TargetGroups(aws, steps, balancer, self._ownership)
        listeners = NetworkListeners(aws, steps, balancer, self._ownership, groups, arn)
        named = (one.target_group for one in balancer.listeners or () if one.target_group and not one.absent)
        involved = sorted({*groups.listed, *map(groups.name_of, named)} & set(groups.live))
        vpc_id = self._live.get("VpcId") or (self._future_vpc() if involved else None)
        for name in involved:
            steps.object_to(f"target group {name}", groups.misplacement(name, arn, vpc_id))
        candidates = groups.purge_candidates(arn, vpc_id)
        tagged = [name for name in involved if name in groups.listed and (balancer.tags or groups.listed[name].tags)]
        arns = [*([arn] if arn and balancer.tags else []), *(groups.arns[name] for name in tagged + candidates)]
        tags = read_tags(aws, arns + listeners.purge_candidates())

        if arn:
            self._plan_update(arn, tags.get(arn, {}))
        else:
            self._plan_creation()
        plan_attributes(aws, steps, _KIND, balancer.name, _attributes(balancer), arn, self._arn)
        groups.plan(tags, self._guard_tags, lambda: self._live["VpcId"])
        used = listeners.plan(tags, self._arn)
        groups.plan_purge([name for name in candidates if name not in used], tags)
        steps.run(check)
        return LoadBalancerResult(
            steps.changes,
            self._live.get("DNSName") or placeholder(_KIND, balancer.name),
            self._live.get("CanonicalHostedZoneId") or placeholder("load_balancer_zone", balancer.name),
            self._arn(),
            {name: groups.arns[name] for name in sorted({*groups.listed, *used}) if name in groups.arns},
            dict(sorted(listeners.arns.items())),
        )

    def _arn(self) -> str:
        return self._live.get("LoadBalancerArn") or placeholder("load_balancer_arn", self._balancer.name)

    def _future_vpc(self) -> str | None:
        subnets = describe_subnets(self._aws, (subnet.id for subnet in self._balancer.subnets or ()))
        return next((subnet["VpcId"] for subnet in subnets.values()), None)

    def _plan_creation(self) -> None:
        balancer = self._balancer
        self._steps.object_to(self._where, creation_problems(balancer) + self._address_problems(balancer.scheme))
        after = {
            "type": "network",
            "scheme": balancer.scheme,
            "subnets": sorted(" ".join(filter(None, asdict(subnet).values())) for subnet in balancer.subnets or ()),
            "security_groups": sorted(set(balancer.security_groups or ())),
            "ip_address_type": balancer.ip_address_type,
            "tags": dict(balancer.tags),
        }
        self._steps.note(Change("create", _KIND, balancer.name, None, {key: one for key, one in after.items() if one}))
        self._steps.then(self._create)

    def _create(self) -> None:
        balancer = self._balancer
        created = self._aws.briefly(
            NOT_VISIBLE_YET,
            "elbv2",
            "create_load_balancer",
            Name=balancer.name,
            Type="network",
            Scheme=balancer.scheme,
            IpAddressType=balancer.ip_address_type,
            SecurityGroups=sorted(set(balancer.security_groups or ())) or None,
            Tags=tag_list({**balancer.tags, **self._ownership.tags}) or None,
            **_subnet_params(balancer.subnets or ()),
        )
        self._live = created["LoadBalancers"][0]

    def _plan_update(self, arn: str, tags: dict[str, str]) -> None:
        aws = self._aws
        steps = self._steps
        balancer = self._balancer
        live = self._live
        groups = sorted(live.get("SecurityGroups", ()))
        steps.object_to(self._where, placement_problems(balancer, live["Scheme"], groups))
        retag = steps.retag(_KIND, balancer.name, tags, balancer.tags, self._guard_tags)
        if retag:
            steps.then(write, aws, "add_tags", ResourceArns=[arn], Tags=tag_list(retag))
        have = {"security_groups": groups, "ip_address_type": live.get("IpAddressType", "ipv4")}
        wanted_groups = None if balancer.security_groups is None else sorted(set(balancer.security_groups))
        want = {"security_groups": wanted_groups, "ip_address_type": balancer.ip_address_type}
        changed = steps.update(_KIND, balancer.name, have, want)
        if "security_groups" in changed:
            steps.then(self._place, "set_security_groups", SecurityGroups=wanted_groups)
        if balancer.subnets is not None:
            self._plan_subnets({subnet.id: subnet for subnet in balancer.subnets})
        if "ip_address_type" in changed:
            steps.then(self._place, "set_ip_address_type", IpAddressType=balancer.ip_address_type)

    def _plan_subnets(self, want: dict[str, Subnet]) -> None:
        have = {zone["SubnetId"]: _live_subnet(zone) for zone in self._live["AvailabilityZones"]}
        moves, problems = subnet_moves(self._aws, set(have), set(want))
        problems += [
            f"AWS cannot change its {field} in {one}. Take that subnet out in one run, and put it back in the next."
            for one in sorted(set(have) & set(want))
            for field in _ADDRESS_FIELDS
            if getattr(want[one], field) not in (None, getattr(have[one], field))
        ]
        self._steps.object_to(self._where, problems + self._address_problems(self._live["Scheme"]))
        self._steps.update(_KIND, self._balancer.name, {"subnets": sorted(have)}, {"subnets": sorted(want)})
        # The subnets that stay are sent with the addresses that they have.
        subnets = want | have
        for move in moves:
            self._steps.then(self._place, "set_subnets", **_subnet_params([subnets[one] for one in sorted(move)]))

    def _address_problems(self, scheme: str | None) -> list[str]:
        field = {"internal": "allocation_id", "internet-facing": "private_address"}.get(scheme or "")
        if field and any(getattr(subnet, field) for subnet in self._balancer.subnets or ()):
            return [f"an {scheme} balancer cannot have a subnet's {field}. Leave it out, or change the scheme."]
        return []

    def _place(self, operation: str, **params: object) -> None:
        self._aws.briefly(NOT_VISIBLE_YET, "elbv2", operation, LoadBalancerArn=self._arn(), **params)


def _live_subnet(zone: Json) -> Subnet:
    addresses = {key: value for address in zone.get("LoadBalancerAddresses", ()) for key, value in address.items()}
    allocation_id = addresses.get("AllocationId")
    return Subnet(zone["SubnetId"], allocation_id, None if allocation_id else addresses.get("PrivateIPv4Address"))


def _subnet_params(subnets: Sequence[Subnet]) -> Json:
    mappings = [
        {
            "SubnetId": subnet.id,
            **{key: getattr(subnet, field) for field, key in _ADDRESS_FIELDS.items() if getattr(subnet, field)},
        }
        for subnet in subnets
    ]
    return {"SubnetMappings": mappings}


def _attributes(balancer: LoadBalancer) -> Attributes:
    logs = balancer.access_logs
    named = {
        "load_balancing.cross_zone.enabled": balancer.cross_zone,
        "access_logs.s3.enabled": logs.enabled if logs else None,
        "access_logs.s3.bucket": logs.bucket if logs else None,
        "access_logs.s3.prefix": logs.prefix if logs else None,
    }
    return {**balancer.attributes, **{key: value for key, value in named.items() if value is not None}}
