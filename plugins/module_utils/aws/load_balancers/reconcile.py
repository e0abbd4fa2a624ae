"""Reconciling one load balancer of either type."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.errors import SlipwayError
from ..ownership import Ownership, Purge
from ..problems import refuse
from ..session import Aws
from .model import LoadBalancer, LoadBalancerResult
from .network import NetworkBalancer, describe_network
from .plan import BalancerPlan
from .validation import request_problems


def reconcile_load_balancer(
    aws: Aws,
    balancer: LoadBalancer,
    *,
    owner: str | None = None,
    purge: Purge = "none",
    check: bool = False,
    guard_tags: Sequence[str] = (),
) -> LoadBalancerResult:
    """Create or update the balancer, adding before removing. It does not wait for the balancer to become active.

    `purge` removes unlisted listeners, and the target groups that `owner` made for this balancer and that are no longer
    listed or used. `guard_tags` are keys of `balancer.tags`: an existing balancer or target group that has another
    value for one of them is someone else's, and nothing is changed.
    """
    ownership = Ownership(owner, purge)
    refuse(ownership.problems(), request_problems(balancer, aws.region, check))
    plan = BalancerPlan(aws, balancer, ownership, guard_tags)
    if balancer.type == "network":
        return NetworkBalancer(plan).reconcile(check)
    # Ansible compiles a module's imports anew for every task, so only the tasks that need this one pay for it.
    from .classic import ClassicBalancer

    return ClassicBalancer(plan).reconcile(check)


def wait_until_active(aws: Aws, name: str, timeout: float = 600) -> None:
    """Return once a Network balancer has been provisioned. A Classic one has no such state."""
    state = {"Code": "not visible"}
    for _ in aws.attempts(timeout):
        state = (describe_network(aws, name) or {}).get("State", state)
        if state["Code"] in ("active", "active_impaired"):
            return
        if state["Code"] == "failed":
            reason = state.get("Reason", "no reason given")
            raise SlipwayError(f"AWS could not provision the load balancer {name} ({reason}). Delete it and run again.")
    raise SlipwayError(f"The load balancer {name} is still {state['Code']} after {timeout:g} seconds. Allow longer.")
