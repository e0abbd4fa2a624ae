"""The stages that lead from the ways in that a cluster has to those of its manifest, and cut no caller off.

A caller finds its path in two places: a name in DNS, and a port in its config. Neither changes for all callers at
once, so every pairing of old and new that can occur is opened first, and stays open until the last stage.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..core import ports, references
from ..manifest.spec import Role
from .api_endpoints import MOVABLE, ApiEndpoints, ApiPath, BalancerState, api_endpoints_of, duties, plan_with
from .flows import ADMIN_TO_API
from .plan import Plan
from .records import build_records

OPEN = "open"
NAMES = "names"
CONFIGS = "configs"
CLOSE = "close"
GROW = "grow"
ANNOUNCE = "announce"


@dataclass(frozen=True)
class Stage:
    name: str
    summary: str
    ways: ApiEndpoints
    plan: Plan
    # The roles whose machines must all run this stage's config before the next stage starts.
    awaits: tuple[Role, ...] = ()
    # The flows that it sends along a path which the cluster has neither before the change nor after it.
    detours: tuple[str, ...] = ()
    # The groups of the members that are built, and that no name and no worker's config leads to yet.
    joining: tuple[str, ...] = ()


def stages_between(live: ApiEndpoints | None, wanted: Plan) -> list[Stage]:
    """`live` may be any stage of any earlier change. With nothing to put in order, there is only the last stage."""
    goal = api_endpoints_of(wanted)
    if live is None or live.open == goal.open or live.has_dns != goal.has_dns:
        return [Stage(CLOSE, "", goal, wanted)]
    paths = live.open | goal.open
    paths |= {_bridge(path, goal) for path in paths if goal.has_dns}
    ways = replace(live, open=paths, fronts=_fronts(live, goal, paths))
    members = () if duties(paths, goal.has_dns) <= live.served else (Role.CONTROL_PLANE, Role.API_SERVER)
    opened = _listed("open", paths - live.open) or "keep the old and the new paths open"
    stages = [Stage(OPEN, opened, ways, plan_with(wanted, ways), members)]

    def dial(name: str, verb: str, moves: list[ApiPath], awaits: tuple[Role, ...] = ()) -> None:
        if moves:
            now = replace(ways, dialled={**stages[-1].ways.dialled, **{path.flow: path for path in moves}})
            detours = tuple(
                path.flow for path in moves if path not in (live.dialled[path.flow], goal.dialled[path.flow])
            )
            stages.append(Stage(name, _listed(verb, moves), now, plan_with(wanted, now), awaits, detours))

    def move_names(flows: list[str]) -> None:
        moves = [stages[-1].ways.dialled[flow]._replace(via=goal.dialled[flow].via) for flow in flows]
        dial(NAMES, "move DNS, in one change, for", moves)

    configured = [flow for flow in MOVABLE if len({_in_config(p, goal) for p in paths if p.flow == flow}) > 1]
    renamed = [flow for flow in MOVABLE if goal.has_dns and live.dialled[flow].via != goal.dialled[flow].via]
    before = [flow for flow in renamed if flow in configured and not _config_first(goal.dialled[flow])]
    early = before if any(flow in configured for flow in set(renamed) - set(before)) else renamed

    move_names(early)
    now = stages[-1].ways.dialled
    moves = [
        now[flow]._replace(port=goal.dialled[flow].port) if goal.has_dns else goal.dialled[flow] for flow in configured
    ]
    workers = (Role.NODE,) if set(configured) - {ADMIN_TO_API} else ()
    dial(CONFIGS, "move the callers' configs, for", moves, workers)
    move_names([flow for flow in renamed if flow not in early])
    return [*stages, Stage(CLOSE, _closing(ways, goal), goal, wanted)]


def after_growing(stages: list[Stage], joining: tuple[str, ...]) -> list[Stage]:
    """New members join, and every certificate names them, before any caller is told of them."""
    if not joining:
        return stages
    first = stages[0]
    listed = ", ".join(joining)
    kinds = (references.private_address, references.public_address, references.ipv6_address)
    hidden = {address(group) for group in joining for address in kinds}
    flows = {
        name: replace(flow, targets=tuple(target for target in flow.targets if target not in hidden) or flow.targets)
        for name, flow in first.plan.flows.items()
    }
    plan = replace(first.plan, flows=flows, records=build_records(first.plan.cluster, flows.values()))
    summary = f"build {listed}, and name them in the members' certificates"
    grow = Stage(GROW, summary, first.ways, plan, (Role.CONTROL_PLANE, Role.API_SERVER), joining=joining)
    if len(stages) == 1:
        stages = [replace(first, name=ANNOUNCE, summary=f"lead names and workers to {listed} too")]
    return [grow, *stages]


def without_balancer(live: ApiEndpoints, lost: str, wanted: Plan) -> ApiEndpoints:
    """A balancer that is gone keeps no path open, so its callers go at once to where the manifest wants them."""
    goal = api_endpoints_of(wanted)

    def moved(path: ApiPath) -> ApiPath:
        return path._replace(via=goal.dialled[path.flow].via) if path.via == lost else path

    dialled = {flow: moved(path) for flow, path in live.dialled.items()}
    fronts = {via: front for via, front in live.fronts.items() if via != lost}
    return replace(live, dialled=dialled, open=frozenset(map(moved, live.open)), fronts=fronts)


def _in_config(path: ApiPath, goal: ApiEndpoints) -> object:
    """With no DNS, a config holds the whole path."""
    return path.port if goal.has_dns else path


def _config_first(wanted: ApiPath) -> bool:
    """Any place can pass client certificates on the second port; on the main one, a balancer may end TLS.

    So callers take the second port before their name moves, and leave it afterwards.
    """
    return wanted.port == ports.API_PASSTHROUGH


def _bridge(path: ApiPath, goal: ApiEndpoints) -> ApiPath:
    """Return where a caller on this path is once the first of its name and its port has changed."""
    wanted = goal.dialled[path.flow]
    return path._replace(port=wanted.port) if _config_first(wanted) else path._replace(via=wanted.via)


def _fronts(live: ApiEndpoints, goal: ApiEndpoints, paths: frozenset[ApiPath]) -> dict[str, BalancerState]:
    """A balancer ends TLS only when no client certificate can come to its main port."""
    passing = {path.via for path in paths if path.port == ports.API}
    fronts = {}
    for via, front in {**live.fronts, **goal.fronts}.items():
        admitted = tuple(dict.fromkeys([*live.fronts.get(via, front).worker_ranges, *front.worker_ranges]))
        plain = replace(front, certificate="", tls_policy="") if via in passing else front
        fronts[via] = replace(plain, worker_ranges=admitted)
    return fronts


def _closing(ways: ApiEndpoints, goal: ApiEndpoints) -> str:
    secured = [via for via, front in goal.fronts.items() if front.certificate and not ways.fronts[via].certificate]
    return "; ".join(
        [
            _listed("close", ways.open - goal.open),
            *(f"end TLS on port {ports.API}, where client certificates then stop working" for _ in secured),
            *(f"delete the {via.title()} balancer" for via in ways.fronts if via not in goal.fronts),
        ]
    )


def _listed(verb: str, paths: Iterable[ApiPath]) -> str:
    named = "; ".join(map(str, sorted(paths)))
    return named and f"{verb} {named}"
