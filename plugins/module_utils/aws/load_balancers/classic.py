"""One Classic balancer."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.changes import Change
from ..ownership import Ownership
from ..placeholders import placeholder
from ..session import Aws, AwsError, Json
from ..tags import tag_dict, tag_list
from .classic_listeners import ClassicListeners, ports_tag, write
from .classic_settings import plan_attributes, plan_health_check
from .model import LoadBalancer, LoadBalancerResult
from .placement import NOT_VISIBLE_YET, creation_problems, placement_problems, subnet_moves
from .plan import Steps

_KIND = "load_balancer"


def describe_classic(aws: Aws, name: str) -> Json | None:
    try:
        found = aws.pages("elb", "describe_load_balancers", "LoadBalancerDescriptions", LoadBalancerNames=[name])
    except AwsError as error:
        if error.code == "LoadBalancerNotFound":
            return None
        raise
    return found[0] if found else None


class ClassicBalancer:
    def __init__(self, aws: Aws, balancer: LoadBalancer, ownership: Ownership, guard_tags: Sequence[str]) -> None:
        self._aws = aws
        self._balancer = balancer
        self._ownership = ownership
        self._guard_tags = guard_tags
        self._where = f"load balancer {balancer.name}"
        self._steps = Steps()
        self._live: Json = describe_classic(aws, balancer.name) or {}
        self._ports_tag = ports_tag(ownership.owner) if ownership.owner else None

    def reconcile(self, check: bool) -> LoadBalancerResult:
        aws = self._aws
        steps = self._steps
        balancer = self._balancer
        exists = bool(self._live)
        tags = self._read_tags() if exists and (balancer.tags or self._ports_tag) else {}
        owned = {int(port) for port in tags.get(self._ports_tag or "", "").split() if port.isdecimal()}
        listeners = ClassicListeners(aws, steps, balancer, self._ownership, self._live, owned)
        # Ports are claimed before their listeners are made and released afterwards, so a failure loses track of none.
        claimed = owned | listeners.new_ports
        if len(self._claim(claimed).get(self._ports_tag or "", "")) > 256:
            steps.object_to(self._where, ["one owner's ports must fit in a tag, about 40. Split them between owners."])
        if exists:
            self._plan_update(tags, self._claim(claimed) if claimed != owned else {})
        else:
            self._plan_creation(listeners.new_listeners(), self._claim(claimed))
        listeners_change = listeners.plan(created_with_balancer=not exists)
        kept = claimed & set(listeners.final)
        if self._ports_tag and kept != claimed:
            if not listeners_change:
                steps.update(_KIND, balancer.name, {"owned_ports": sorted(owned)}, {"owned_ports": sorted(kept)})
            if kept:
                steps.then(self._tag, "add_tags", tag_list(self._claim(kept)))
            else:
                steps.then(self._tag, "remove_tags", [{"Key": self._ports_tag}])
        traffic_port = next((listeners.final[port]["instance_port"] for port in sorted(listeners.final)), None)
        plan_health_check(aws, steps, balancer, self._live, traffic_port)
        plan_attributes(aws, steps, balancer, exists)
        if balancer.instances is not None:
            self._plan_instances(set(balancer.instances))
        steps.run(check)
        return LoadBalancerResult(
            steps.changes,
            self._live.get("DNSName") or placeholder(_KIND, balancer.name),
            self._live.get("CanonicalHostedZoneNameID", placeholder("load_balancer_zone", balancer.name)),
        )

    def _claim(self, ports: set[int]) -> dict[str, str]:
        return {self._ports_tag: " ".join(map(str, sorted(ports)))} if self._ports_tag else {}

    def _read_tags(self) -> dict[str, str]:
        found = self._aws.call("elb", "describe_tags", LoadBalancerNames=[self._balancer.name])["TagDescriptions"]
        return tag_dict(tag for tagged in found for tag in tagged.get("Tags", ()))

    def _tag(self, operation: str, tags: list[dict[str, str]]) -> None:
        self._aws.eventually(
            "LoadBalancerNotFound", "elb", operation, LoadBalancerNames=[self._balancer.name], Tags=tags
        )

    def _plan_creation(self, listeners: list[Json], claim: dict[str, str]) -> None:
        balancer = self._balancer
        self._steps.object_to(self._where, creation_problems(balancer))
        if not listeners:
            self._steps.object_to(self._where, ["a Classic balancer cannot be created without a listener. Give one."])
        subnets = sorted(subnet.id for subnet in balancer.subnets or ())
        groups = sorted(set(balancer.security_groups or ()))
        after = {"type": "classic", "scheme": balancer.scheme, "subnets": subnets, "security_groups": groups}
        shown = {key: value for key, value in {**after, "tags": dict(balancer.tags)}.items() if value}
        self._steps.note(Change("create", _KIND, balancer.name, None, shown))
        self._steps.then(
            self._place,
            "create_load_balancer",
            Scheme=balancer.scheme,
            Subnets=subnets,
            SecurityGroups=groups or None,
            Listeners=listeners,
            Tags=tag_list({**balancer.tags, **claim}) or None,
        )
        self._steps.then(self._read_created)

    def _read_created(self) -> None:
        """The answer to a creation lacks the zone id that an alias needs."""
        names = [self._balancer.name]
        found = self._aws.eventually("LoadBalancerNotFound", "elb", "describe_load_balancers", LoadBalancerNames=names)
        self._live = found["LoadBalancerDescriptions"][0]

    def _plan_update(self, tags: dict[str, str], claim: dict[str, str]) -> None:
        steps = self._steps
        balancer = self._balancer
        groups = sorted(self._live.get("SecurityGroups", ()))
        steps.object_to(self._where, placement_problems(balancer, self._live["Scheme"], groups))
        retag = steps.retag(_KIND, balancer.name, tags, balancer.tags, self._guard_tags) | claim
        if retag:
            steps.then(self._tag, "add_tags", tag_list(retag))
        wanted_groups = None if balancer.security_groups is None else sorted(set(balancer.security_groups))
        if steps.update(_KIND, balancer.name, {"security_groups": groups}, {"security_groups": wanted_groups}):
            steps.then(self._place, "apply_security_groups_to_load_balancer", SecurityGroups=wanted_groups)
        if balancer.subnets is not None:
            self._plan_subnets(set(self._live["Subnets"]), {subnet.id for subnet in balancer.subnets})

    def _plan_subnets(self, have: set[str], want: set[str]) -> None:
        moves, problems = subnet_moves(self._aws, have, want)
        self._steps.object_to(self._where, problems)
        self._steps.update(_KIND, self._balancer.name, {"subnets": sorted(have)}, {"subnets": sorted(want)})
        for before, after in zip([have, *moves], moves):
            if after - before:
                self._steps.then(self._place, "attach_load_balancer_to_subnets", Subnets=sorted(after - before))
            if before - after:
                self._steps.then(self._place, "detach_load_balancer_from_subnets", Subnets=sorted(before - after))

    def _plan_instances(self, want: set[str]) -> None:
        have = {instance["InstanceId"] for instance in self._live.get("Instances", ())}
        self._steps.update(_KIND, self._balancer.name, {"instances": sorted(have)}, {"instances": sorted(want)})
        added, removed = ([{"InstanceId": one} for one in sorted(ids)] for ids in (want - have, have - want))
        if added:
            self._steps.then(self._place, "register_instances_with_load_balancer", Instances=added)
        if removed:
            operation = "deregister_instances_from_load_balancer"
            self._steps.then(write, self._aws, self._balancer.name, operation, Instances=removed)

    def _place(self, operation: str, **params: object) -> None:
        codes = (*NOT_VISIBLE_YET, "InvalidInstance")
        self._aws.briefly(codes, "elb", operation, LoadBalancerName=self._balancer.name, **params)
