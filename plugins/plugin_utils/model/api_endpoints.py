"""The ways into the control plane, as a value that can also describe a cluster in the middle of a change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core import ports, references
from ..manifest.spec import Balancer, Cluster, Dns, Role
from . import certificate_names
from .balancers import LoadBalancer, build_balancers
from .flows import (
    ADMIN_TO_API,
    API_BALANCER,
    FORMER_API_BALANCER,
    MEMBER_TO_API,
    OPERATOR_TO_API,
    WORKER_TO_API,
    WORKER_TO_CONTROLLER,
    Flow,
    build_flows,
    leaves_by_nat,
)
from .plan import Plan
from .records import build_records

# A path leads straight to the members, or through a balancer and is then named by its class.
DIRECT = "members"
# Token callers are not among these: they dial the administrators' name, always on the main port.
MOVABLE = (ADMIN_TO_API, WORKER_TO_API, WORKER_TO_CONTROLLER)


class ApiPath(NamedTuple):
    flow: str
    via: str
    port: int

    def __str__(self) -> str:
        place = "the members" if self.via == DIRECT else f"the {self.via.title()} balancer"
        return f"{self.flow} at {place}, port {self.port}"


@dataclass(frozen=True)
class BalancerState:
    """What must be remembered of a balancer, to keep it in service once the manifest no longer describes it."""

    public: bool
    certificate: str = ""
    tls_policy: str = ""
    security_group_id: str = ""
    # kubernetesApiAccess, if that is what lets in workers whose addresses Slipway cannot know.
    worker_ranges: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApiEndpoints:
    has_dns: bool
    # By flow: where its name and its callers' configs lead.
    dialled: Mapping[str, ApiPath]
    # Those, and every other path that a caller may be on or is about to take.
    open: frozenset[ApiPath]
    fronts: Mapping[str, BalancerState]
    # The duties that every member is known to have in its config.
    served: frozenset[str]


def duties(paths: Iterable[ApiPath], has_dns: bool) -> frozenset[str]:
    """What paths ask of the members' config: a forwarded port, or with no DNS, a name in a certificate."""
    asked = set()
    for path in paths:
        if path.port == ports.API_PASSTHROUGH and path.via != "network":
            asked.add(f"forward {path.port}")
        if not has_dns and (path.via != DIRECT or path.flow == ADMIN_TO_API):
            asked.add(f"name {path.via} for {path.flow}")
    return frozenset(asked)


def settled(paths: Iterable[ApiPath], fronts: Mapping[str, BalancerState], has_dns: bool) -> ApiEndpoints:
    only = frozenset(paths)
    return ApiEndpoints(has_dns, {path.flow: path for path in sorted(only)}, only, fronts, duties(only, has_dns))


def api_endpoints_of(plan: Plan) -> ApiEndpoints:
    """Take the Plan of a manifest, which has one path for each flow."""
    balancer = next((one for one in plan.balancers if one.role == API_BALANCER), None)
    flows = [plan.flows[name] for name in MOVABLE]
    paths = [ApiPath(flow.name, balancer.kind if balancer and flow.listener else DIRECT, flow.port) for flow in flows]
    fronts = {}
    if balancer:
        spec = balancer.spec
        subnets = (subnet for group in plan.cluster.groups_of(Role.NODE) for subnet in group.subnets)
        as_strangers = spec.public and plan.flows[WORKER_TO_API].listener and not all(map(leaves_by_nat, subnets))
        ranges = plan.cluster.api.access if as_strangers else ()
        fronts[balancer.kind] = BalancerState(
            spec.public, spec.certificate, spec.tls_policy, spec.security_group_id, ranges
        )
    return settled(paths, fronts, plan.cluster.dns != Dns.NONE)


def plan_with(wanted: Plan, ways: ApiEndpoints) -> Plan:
    """Return the manifest's Plan with other ways in. A path that is open and not dialled is a further flow."""
    goal = api_endpoints_of(wanted)
    cluster = wanted.cluster
    if ways == goal:
        return wanted
    dialled = _with_tokens(ways.dialled.values())
    by_path = {path: _flows(cluster, ways, path) for path in (*dialled, *_with_tokens(sorted(ways.open)))}
    roles = {via: API_BALANCER if via in goal.fronts else FORMER_API_BALANCER for via in ways.fronts}
    flows: dict[str, Flow] = {}
    for path, found in by_path.items():
        for flow in (_through(roles[path.via], one) if one.listener else one for one in found):
            if path not in dialled:
                flow = _standing_by(flow, path, ways)
            flows[flow.name] = flow
    flows.update({name: flow for name, flow in wanted.flows.items() if not _follows(name)})
    # The manifest's own balancer comes last, and so has the last word on the security group that the two share.
    balancers = [
        _balancer(wanted, ways, via, roles[via], [f for path in by_path if path.via == via for f in by_path[path]])
        for via in sorted(ways.fronts, key=lambda via: via in goal.fronts)
    ]
    balancers += [balancer for balancer in wanted.balancers if balancer.role != API_BALANCER]
    rules = wanted.cloud.rules(cluster, flows.values())
    return replace(
        wanted,
        flows=flows,
        balancers=balancers,
        rules=rules,
        records=build_records(cluster, flows.values()),
        api_certificate_names=_extended(
            wanted.api_certificate_names, certificate_names.api_names(cluster, flows.values())
        ),
        controller_certificate_names=_extended(
            wanted.controller_certificate_names, certificate_names.controller_names(cluster, flows.values())
        ),
        resources=wanted.cloud.resources(cluster, balancers, rules, wanted.addons),
    )


def _with_tokens(paths: Iterable[ApiPath]) -> list[ApiPath]:
    listed = list(paths)
    return [*(ApiPath(OPERATOR_TO_API, path.via, ports.API) for path in listed if path.flow == ADMIN_TO_API), *listed]


def _follows(name: str) -> str:
    """Return the flow whose path a flow takes, if that can change."""
    leader = name.removesuffix("-servers").replace(MEMBER_TO_API, WORKER_TO_API)
    return leader if leader in (OPERATOR_TO_API, *MOVABLE) else ""


def _fronted(cluster: Cluster, front: BalancerState | None) -> Cluster:
    """Return the cluster as a manifest would describe it whose callers all use that balancer."""
    if front is None:
        return replace(cluster, api=replace(cluster.api, balancer=None))
    balancer = replace(
        cluster.api.balancer or Balancer(front.public, (), ()),
        public=front.public,
        certificate=front.certificate,
        tls_policy=front.tls_policy,
        security_group_id=front.security_group_id,
        serves_internal_api=True,
    )
    return replace(cluster, api=replace(cluster.api, balancer=balancer))


def _flows(cluster: Cluster, ways: ApiEndpoints, path: ApiPath) -> list[Flow]:
    """Take a path's flows from the table of a cluster that has settled on it."""
    front = ways.fronts.get(path.via)
    if front and path.flow != OPERATOR_TO_API:
        # That table has the second port exactly when there is a certificate, whichever it is.
        front = replace(front, certificate="any" if path.port == ports.API_PASSTHROUGH else "")
    ranges = front.worker_ranges if front and path.flow == WORKER_TO_API else ()
    return [
        replace(flow, ports=((path.port, path.port),), peers=(*flow.peers, *ranges))
        for flow in build_flows(_fronted(cluster, front), path.via, "load_balancer").values()
        if _follows(flow.name) == path.flow
    ]


def _through(role: str, flow: Flow) -> Flow:
    listener = flow.listener and replace(flow.listener, balancer=role)
    is_inner = flow.targets == (references.inner_address(API_BALANCER),)
    target = references.inner_address(role) if is_inner else references.load_balancer(role)
    return replace(flow, listener=listener, targets=(target,))


def _standing_by(flow: Flow, path: ApiPath, ways: ApiEndpoints) -> Flow:
    flow = replace(flow, name=f"{flow.name}-via-{path.via}-{path.port}")
    named = ways.dialled[ADMIN_TO_API if path.flow == OPERATOR_TO_API else path.flow]
    # The name leads elsewhere for now. The certificate has it already, for the flow that is dialled.
    return replace(flow, host="", certificate="") if ways.has_dns and path.via != named.via else flow


def _balancer(wanted: Plan, ways: ApiEndpoints, via: str, role: str, flows: list[Flow]) -> LoadBalancer:
    built = build_balancers(_fronted(wanted.cluster, ways.fronts[via]), flows, via, wanted.cloud.balancer_name)[0]
    return replace(built, role=role, listeners=tuple(replace(one, balancer=role) for one in built.listeners))


def _extended(names: list[str], more: list[str]) -> list[str]:
    """In one order whatever is dialled, so that the members keep one config through all the stages."""
    return [*names, *sorted(set(more) - set(names))]
