"""The stages of a migration from a cluster's current API endpoints to its manifest's, with no client cut off.

A client finds its path in two places: a DNS name, and a port in its config. Neither changes for all clients at once.
So the stage `open` opens every mix of old and new that can occur, `names` and `configs` move the clients, and `close`
removes what is no longer used. When the control plane gains nodes, `grow` comes first. When it loses nodes,
`withdraw` and `shrink` come last.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ..core import ports, references
from ..manifest.spec import Role
from .api_endpoints import MOVABLE, ApiEndpoints, ApiPath, BalancerState, api_endpoints_of, plan_with, requirements
from .flows import ADMIN_TO_API
from .plan import Plan
from .records import build_records

OPEN = "open"
NAMES = "names"
CONFIGS = "configs"
CLOSE = "close"
GROW = "grow"
ANNOUNCE = "announce"
CHECK = "check"
WITHDRAW = "withdraw"
SHRINK = "shrink"


@dataclass(frozen=True)
class Stage:
    name: str
    summary: str
    endpoints: ApiEndpoints
    plan: Plan
    # The roles whose machines must all run this stage's config before the next stage starts.
    awaits: tuple[Role, ...] = ()
    # The flows that it sends along a path which the cluster has neither before the change nor after it.
    detours: tuple[str, ...] = ()
    # The control-plane groups that are built, but that no DNS name and no worker's config points to yet.
    joining: tuple[str, ...] = ()
    # Those that still run, but that none points to any more.
    withdrawn: tuple[str, ...] = ()


def stages_between(live: ApiEndpoints | None, wanted: Plan) -> list[Stage]:
    """Return the stages from `live`, which may be any stage of an earlier migration. The last has the wanted Plan."""
    goal = api_endpoints_of(wanted)
    if live is None or live.open == goal.open or live.has_dns != goal.has_dns:
        return [Stage(CLOSE, "", goal, wanted)]
    paths = live.open | goal.open
    if goal.has_dns:
        paths |= {_halfway(path, goal.in_use[path.flow]) for path in paths}
    opened = replace(live, open=paths, balancers=_balancers_meanwhile(live, goal, paths))
    if _classic_ends_tls(goal) and not _classic_ends_tls(live):
        # The API servers need another key, whatever else an unfinished change has given them.
        opened = replace(opened, served=frozenset())
    awaits = () if requirements(paths, goal.has_dns) <= opened.served else (Role.CONTROL_PLANE, Role.API_SERVER)
    summary = _describe("open", paths - live.open) or "keep the old and the new paths open"
    stages = [Stage(OPEN, summary, opened, plan_with(wanted, opened), awaits)]

    def current(flow: str) -> ApiPath:
        return stages[-1].endpoints.in_use[flow]

    def add_stage(name: str, verb: str, moves: list[ApiPath], awaits: tuple[Role, ...] = ()) -> None:
        if not moves:
            return
        endpoints = replace(opened, in_use={**stages[-1].endpoints.in_use, **{path.flow: path for path in moves}})
        detours = tuple(path.flow for path in moves if path not in (live.in_use[path.flow], goal.in_use[path.flow]))
        stages.append(Stage(name, _describe(verb, moves), endpoints, plan_with(wanted, endpoints), awaits, detours))

    def move_names(flows: list[str]) -> None:
        moves = [current(flow)._replace(via=goal.in_use[flow].via) for flow in flows]
        add_stage(NAMES, "move DNS, in one change, for", moves)

    def move_configs(flows: list[str]) -> None:
        moves = [goal.in_use[flow] for flow in flows]
        if goal.has_dns:
            moves = [current(path.flow)._replace(port=path.port) for path in moves]
        workers = (Role.NODE,) if set(flows) - {ADMIN_TO_API} else ()
        add_stage(CONFIGS, "move the callers' configs, for", moves, workers)

    new_config = [flow for flow in MOVABLE if _config_changes(flow, paths, goal.has_dns)]
    new_name = [flow for flow in MOVABLE if goal.has_dns and live.in_use[flow].via != goal.in_use[flow].via]
    # All names move in one change, before the configs, unless some flow needs its config to move first.
    names_first = new_name
    if any(flow in new_config and _config_first(goal.in_use[flow]) for flow in new_name):
        names_first = [flow for flow in new_name if flow in new_config and not _config_first(goal.in_use[flow])]

    move_names(names_first)
    move_configs(new_config)
    move_names([flow for flow in new_name if flow not in names_first])
    return [*stages, Stage(CLOSE, _describe_closing(opened, goal), goal, wanted)]


def after_growing(stages: list[Stage], joining: tuple[str, ...]) -> list[Stage]:
    """Put a stage first in which new control-plane nodes join and enter the certificates, unknown to any client."""
    if not joining:
        return stages
    first = stages[0]
    listed = ", ".join(joining)
    plan = _hiding(first.plan, joining)
    summary = f"build {listed}, and name them in the control plane's certificates"
    grow = Stage(GROW, summary, first.endpoints, plan, (Role.CONTROL_PLANE, Role.API_SERVER), joining=joining)
    if len(stages) == 1:
        stages = [replace(first, name=ANNOUNCE, summary=f"lead names and workers to {listed} too")]
    return [grow, *stages]


def before_shrinking(stages: list[Stage], withdrawn: Collection[str]) -> list[Stage]:
    """Add the stages in which clients forget the nodes that leave. An earlier run has begun that for `withdrawn`."""
    last = stages[-1]
    cluster = last.plan.cluster
    if not cluster.leaving:
        return stages
    listed = ", ".join(cluster.leaving)
    staying = ", ".join(group.name for group in cluster.control_plane if group.name not in cluster.leaving)
    plan = _hiding(last.plan, cluster.leaving)
    summary = f"lead names and workers away from {listed}"
    withdraw = Stage(WITHDRAW, summary, last.endpoints, plan, (Role.NODE,), withdrawn=cluster.leaving)
    summary = f"back etcd up, take {listed} out of the balancers and of etcd, and delete their machines and volumes"
    shrink = replace(withdraw, name=SHRINK, summary=summary, awaits=())
    if len(stages) == 1:
        is_begun = set(cluster.leaving) <= set(withdrawn)
        stages = [] if is_begun else [replace(last, name=CHECK, summary=f"check the health of {staying}")]
    return [*stages, withdraw, shrink]


def _hiding(plan: Plan, groups: Iterable[str]) -> Plan:
    """Return the Plan with these control-plane nodes in no record and in no worker's config."""
    kinds = (references.private_address, references.public_address, references.ipv6_address)
    hidden = {address(group) for group in groups for address in kinds}
    flows = {
        name: replace(flow, targets=tuple(target for target in flow.targets if target not in hidden) or flow.targets)
        for name, flow in plan.flows.items()
    }
    return replace(plan, flows=flows, records=build_records(plan.cluster, flows.values()))


def without_balancer(live: ApiEndpoints, lost: str, wanted: Plan) -> ApiEndpoints:
    """Drop a balancer that is gone. It keeps no path open, so its clients move at once to where the manifest says."""
    goal = api_endpoints_of(wanted)

    def moved(path: ApiPath) -> ApiPath:
        return path._replace(via=goal.in_use[path.flow].via) if path.via == lost else path

    in_use = {flow: moved(path) for flow, path in live.in_use.items()}
    balancers = {via: state for via, state in live.balancers.items() if via != lost}
    return replace(live, in_use=in_use, open=frozenset(map(moved, live.open)), balancers=balancers)


def _classic_ends_tls(endpoints: ApiEndpoints) -> bool:
    return "classic" in endpoints.balancers and bool(endpoints.balancers["classic"].certificate)


def _config_changes(flow: str, paths: Iterable[ApiPath], has_dns: bool) -> bool:
    """Whether a flow's open paths differ in what a config holds: the port, or with no DNS the whole path."""
    return len({path.port if has_dns else path for path in paths if path.flow == flow}) > 1


def _config_first(wanted: ApiPath) -> bool:
    """Whether clients change their port before their DNS name moves.

    Port 8443 passes client certificates everywhere, while on 443 a balancer may terminate TLS. So clients take 8443
    before their name moves, and leave it only afterwards.
    """
    return wanted.port == ports.API_PASSTHROUGH


def _halfway(path: ApiPath, wanted: ApiPath) -> ApiPath:
    """Return the path of a client for which only the first of its name and its port has changed."""
    return path._replace(port=wanted.port) if _config_first(wanted) else path._replace(via=wanted.via)


def _balancers_meanwhile(live: ApiEndpoints, goal: ApiEndpoints, paths: Iterable[ApiPath]) -> dict[str, BalancerState]:
    """Return the old and the new balancers. None terminates TLS while client certificates may come to its port 443."""
    passing_tls = {path.via for path in paths if path.port == ports.API}
    balancers = {}
    for via, state in {**live.balancers, **goal.balancers}.items():
        ranges = tuple(dict.fromkeys([*live.balancers.get(via, state).worker_ranges, *state.worker_ranges]))
        if via in passing_tls:
            state = replace(state, certificate="", tls_policy="")
        balancers[via] = replace(state, worker_ranges=ranges)
    return balancers


def _describe_closing(opened: ApiEndpoints, goal: ApiEndpoints) -> str:
    steps = [_describe("close", opened.open - goal.open)]
    for via, state in goal.balancers.items():
        if state.certificate and not opened.balancers[via].certificate:
            steps.append(f"end TLS on port {ports.API}, where client certificates then stop working")
    steps += [f"delete the {via.title()} balancer" for via in opened.balancers if via not in goal.balancers]
    return "; ".join(steps)


def _describe(verb: str, paths: Iterable[ApiPath]) -> str:
    listed = "; ".join(map(str, sorted(paths)))
    return f"{verb} {listed}" if listed else ""
