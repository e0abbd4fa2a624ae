"""The order in which the cloud is written: what is depended on first, and what is removed last."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial

from ....core.waiting import each, together
from ..model.edge import attachments
from ..model.machines import MachineGroup
from ..model.resources import aws_resources
from .context import AwsContext
from .control_plane import ensure_interface, ensure_volume
from .discovery import Discovery
from .edge import Edge
from .groups import ensure_group, sparing_machines
from .iam import ensure_key_pair, ensure_role, remove_unlisted_roles
from .issuer import ensure_provider
from .network import ensure_network
from .routes import ensure_route_tables, ensure_routes
from .templates import ensure_template
from .vpc_endpoints import ensure_endpoints, remove_unused_endpoints
from .warm_pools import ensure_warm_pool, remove_warm_pool
from .zone import ensure_association


def converge(
    run: AwsContext, survey: Discovery, held_groups: Callable[[], Collection[str]], *, retries: bool, shrinks: bool
) -> None:
    """With `shrinks`, a group's size is lowered even if that would end machines, as only a preview may."""
    plan = run.plan
    edge = Edge(run)

    def ways_in() -> None:
        edge.grant()
        each(partial(ensure_interface, run), aws_resources(plan).interfaces)
        each(edge.open_balancer, plan.balancers)
        if survey.zone is not None:
            ensure_association(run, survey.zone)
            edge.point_records(survey.zone)

    def machines(held: Collection[str], group: MachineGroup) -> None:
        live = survey.groups.get(group.name)
        remove_warm_pool(run, group, live)
        ensure_template(run, group, is_held=group.spec.name in held, retries=retries)
        sized = group if shrinks else sparing_machines(run, group, live)
        ensure_group(run, sized, live, *run.values.resolve(attachments(plan, group.spec.role)))
        ensure_warm_pool(run, group, live)

    ensure_network(run, survey.shared_subnets, survey.ipv6_blocks)
    ensure_route_tables(run)
    together(
        ways_in,
        partial(ensure_endpoints, run),
        partial(ensure_key_pair, run),
        partial(ensure_provider, run),
        *(partial(ensure_role, run, role) for role in aws_resources(plan).roles),
        *(partial(ensure_volume, run, volume) for volume in aws_resources(plan).volumes),
    )
    # No machine starts before it has a way out.
    ensure_routes(run)
    each(partial(machines, held_groups()), aws_resources(plan).groups)
    edge.close_what_is_unused()
    remove_unused_endpoints(run)
    remove_unlisted_roles(run)
