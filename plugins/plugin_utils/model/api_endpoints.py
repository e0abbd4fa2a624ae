"""The API endpoints: where clients reach the control plane, also in the middle of a migration.

A manifest gives each flow one path: a load balancer or the nodes themselves, and a port. A migration keeps the old and
the new path open together. `ApiEndpoints` describes either state, and `plan_with` turns it into a Plan.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core import ports, references
from ..manifest.spec import Balancer, Cluster, Dns, Role
from .balancers import LoadBalancer, build_balancers
from .certificate_names import api_names, controller_names
from .flows import (
    ADMIN_TO_API,
    API_BALANCER,
    CONTROL_PLANE_TO_API,
    FORMER_API_BALANCER,
    OPERATOR_TO_API,
    WORKER_TO_API,
    WORKER_TO_CONTROLLER,
    Flow,
    build_flows,
    leaves_by_nat,
)
from .plan import Plan
from .records import build_records

# The `via` of a path with no load balancer. The state store holds this value.
DIRECT = "members"
# The flows whose path can change. Token clients are not listed: they follow the administrators' name, on port 443.
MOVABLE = (ADMIN_TO_API, WORKER_TO_API, WORKER_TO_CONTROLLER)


class ApiPath(NamedTuple):
    flow: str
    # The load balancer's class, or DIRECT.
    via: str
    port: int

    def __str__(self) -> str:
        place = "the control-plane nodes" if self.via == DIRECT else f"the {self.via.title()} balancer"
        return f"{self.flow} at {place}, port {self.port}"


@dataclass(frozen=True)
class BalancerState:
    """The settings that keep a load balancer in service after the manifest has stopped describing it."""

    public: bool
    certificate: str = ""
    tls_policy: str = ""
    security_group_id: str = ""
    # kubernetesApiAccess, when workers rely on it because Slipway cannot know their source addresses.
    worker_ranges: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApiEndpoints:
    has_dns: bool
    # By flow: the path that its DNS name and its clients' configs point to.
    in_use: Mapping[str, ApiPath]
    # Those paths, and every other that a client may still use or is about to use.
    open: frozenset[ApiPath]
    # The load balancers in service, by class.
    balancers: Mapping[str, BalancerState]
    # The `requirements` that every control-plane node's config is known to meet.
    served: frozenset[str]


def requirements(paths: Iterable[ApiPath], has_dns: bool) -> frozenset[str]:
    """Return what paths need in the control plane's config: a forwarded port or, with no DNS, a certificate name."""
    needed = set()
    for path in paths:
        if path.port == ports.API_PASSTHROUGH and path.via != "network":
            needed.add(f"forward {path.port}")
        if not has_dns and (path.via != DIRECT or path.flow == ADMIN_TO_API):
            needed.add(f"name {path.via} for {path.flow}")
    return frozenset(needed)


def settled(paths: Iterable[ApiPath], balancers: Mapping[str, BalancerState], has_dns: bool) -> ApiEndpoints:
    """Return the endpoints of a cluster with no migration under way, whose only open paths are those in use."""
    in_use = frozenset(paths)
    by_flow = {path.flow: path for path in sorted(in_use)}
    return ApiEndpoints(has_dns, by_flow, in_use, balancers, requirements(in_use, has_dns))


def api_endpoints_of(plan: Plan) -> ApiEndpoints:
    """Return the endpoints that a manifest's own Plan asks for."""
    balancer = next((balancer for balancer in plan.balancers if balancer.role == API_BALANCER), None)
    flows = [plan.flows[name] for name in MOVABLE]
    paths = [ApiPath(flow.name, balancer.kind if balancer and flow.listener else DIRECT, flow.port) for flow in flows]
    states = {}
    if balancer:
        spec = balancer.spec
        subnets = (subnet for group in plan.cluster.groups_of(Role.NODE) for subnet in group.subnets)
        sources_unknown = spec.public and plan.flows[WORKER_TO_API].listener and not all(map(leaves_by_nat, subnets))
        ranges = plan.cluster.api.access if sources_unknown else ()
        state = BalancerState(spec.public, spec.certificate, spec.tls_policy, spec.security_group_id, ranges)
        states[balancer.kind] = state
    return settled(paths, states, plan.cluster.dns != Dns.NONE)


def plan_with(wanted: Plan, endpoints: ApiEndpoints) -> Plan:
    """Return the manifest's Plan with other endpoints. Each path that is open but not in use becomes an extra flow."""
    goal = api_endpoints_of(wanted)
    if endpoints == goal:
        return wanted
    cluster = wanted.cluster
    roles = {via: API_BALANCER if via in goal.balancers else FORMER_API_BALANCER for via in endpoints.balancers}
    in_use = _with_token_paths(list(endpoints.in_use.values()))
    paths = (*in_use, *_with_token_paths(sorted(endpoints.open)))
    flows_by_path = {path: _flows_on(path, cluster, endpoints.balancers.get(path.via)) for path in paths}

    flows: dict[str, Flow] = {}
    for path, path_flows in flows_by_path.items():
        for flow in path_flows:
            if flow.listener:
                flow = _through_balancer(flow, roles[path.via])
            if path not in in_use:
                flow = _as_standby(flow, path, endpoints)
            flows[flow.name] = flow
    flows.update({name: flow for name, flow in wanted.flows.items() if not _leader_of(name)})

    balancers = []
    # The two API balancers share a security group. The manifest's own comes last, so that its settings win.
    for via in sorted(endpoints.balancers, key=lambda via: via in goal.balancers):
        carried = [flow for path in flows_by_path if path.via == via for flow in flows_by_path[path]]
        described = _with_balancer(cluster, endpoints.balancers[via])
        balancers.append(_in_role(build_balancers(described, carried, via, wanted.cloud.balancer_name)[0], roles[via]))
    balancers += [balancer for balancer in wanted.balancers if balancer.role != API_BALANCER]

    rules = wanted.cloud.rules(cluster, flows.values())
    controller = _extended(wanted.controller_certificate_names, controller_names(cluster, flows.values()))
    return replace(
        wanted,
        flows=flows,
        balancers=balancers,
        rules=rules,
        records=build_records(cluster, flows.values()),
        api_certificate_names=_extended(wanted.api_certificate_names, api_names(cluster, flows.values())),
        controller_certificate_names=controller,
        resources=wanted.cloud.resources(cluster, balancers, rules, wanted.addons),
    )


def _with_token_paths(paths: list[ApiPath]) -> list[ApiPath]:
    """Add the token clients' path beside each of the administrators'."""
    return [ApiPath(OPERATOR_TO_API, path.via, ports.API) for path in paths if path.flow == ADMIN_TO_API] + paths


def _leader_of(flow: str) -> str:
    """Return the flow whose path this flow shares, or "" if its path never changes."""
    leader = flow.removesuffix("-servers").replace(CONTROL_PLANE_TO_API, WORKER_TO_API)
    return leader if leader in (OPERATOR_TO_API, *MOVABLE) else ""


def _with_balancer(cluster: Cluster, state: BalancerState | None) -> Cluster:
    """Return the cluster as it would be if its manifest sent every client through this balancer, or through none."""
    balancer = None
    if state:
        balancer = replace(
            cluster.api.balancer or Balancer(state.public, (), ()),
            public=state.public,
            certificate=state.certificate,
            tls_policy=state.tls_policy,
            security_group_id=state.security_group_id,
            serves_internal_api=True,
        )
    return replace(cluster, api=replace(cluster.api, balancer=balancer))


def _flows_on(path: ApiPath, cluster: Cluster, state: BalancerState | None) -> list[Flow]:
    """Return a path's flows, taken from the flow table of a cluster whose manifest asks for that path."""
    if state and path.flow != OPERATOR_TO_API:
        # That table uses the passthrough port exactly when the balancer has a certificate, whichever it is.
        state = replace(state, certificate="any" if path.port == ports.API_PASSTHROUGH else "")
    ranges = state.worker_ranges if state and path.flow == WORKER_TO_API else ()
    return [
        replace(flow, ports=((path.port, path.port),), peers=(*flow.peers, *ranges))
        for flow in build_flows(_with_balancer(cluster, state), path.via, "load_balancer").values()
        if _leader_of(flow.name) == path.flow
    ]


def _through_balancer(flow: Flow, role: str) -> Flow:
    """Point a flow that uses the API balancer at the balancer with this role."""
    listener = flow.listener and replace(flow.listener, balancer=role)
    is_inner = flow.targets == (references.inner_address(API_BALANCER),)
    target = references.inner_address(role) if is_inner else references.load_balancer(role)
    return replace(flow, listener=listener, targets=(target,))


def _as_standby(flow: Flow, path: ApiPath, endpoints: ApiEndpoints) -> Flow:
    """Rename the flow of a path that is open but not in use."""
    flow = replace(flow, name=f"{flow.name}-via-{path.via}-{path.port}")
    in_use = endpoints.in_use[ADMIN_TO_API if path.flow == OPERATOR_TO_API else path.flow]
    # The DNS name points elsewhere for now, and the flow in use has already put it in the certificate.
    return replace(flow, host="", certificate="") if endpoints.has_dns and path.via != in_use.via else flow


def _in_role(balancer: LoadBalancer, role: str) -> LoadBalancer:
    listeners = tuple(replace(listener, balancer=role) for listener in balancer.listeners)
    return replace(balancer, role=role, listeners=listeners)


def _extended(names: list[str], more: list[str]) -> list[str]:
    """Add names in an order that no stage changes, so that the control plane keeps one config throughout."""
    return [*names, *sorted(set(more) - set(names))]
