"""Bring the state store and the cloud in line with the Plan."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ....module_utils.common.changes import Change
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.base import Store
from ...core.findings import Findings
from ...core.references import Values
from ...core.settings import Settings
from ...core.waiting import Say
from ...model.plan import Plan
from ...model.stages import Stage
from ...provider.context import ApplyContext, Restraint, UserData
from ...provider.reconciler import is_left_to_terraform
from ...state.lock.lock import Lock, NoLock
from ...state.upgrade import UpgradeScope
from .approval import plan_digest, require_approved
from .by_terraform import require_applied
from .migration import ALL_THE_WAY, Migration, Progress
from .preflight import run_preflight

UNBUILT = "Nova could not build these servers; the next run tries again:"


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    changes: list[Change]
    nodes: dict[str, dict[str, Any]]
    # Empty unless the ways in change.
    stages: list[Stage]
    # Whether the next stage only waits for the roles to run, and for another call.
    unfinished: bool
    locked: bool
    # Whether the members have no data, and so start nothing until a backup is restored.
    awaits_restore: bool
    # What the cloud has for the Plan's references, and what a new machine of a group would be started with.
    values: Values
    user_data: UserData
    by_terraform: bool
    # In words, the machines that stay until they have been drained.
    oversized: list[str]
    # The groups whose templates lag behind the manifest.
    held: list[str]
    # Why the cloud could not build a machine.
    unbuilt: list[str]


def apply_plan(
    plan: Plan,
    settings: Settings,
    findings: Findings,
    *,
    check: bool,
    say: Say,
    progress: Progress = ALL_THE_WAY,
    reach: UpgradeScope = UpgradeScope.PATCHES,
    open_lock: Callable[[Store], Lock] = lambda store: NoLock(),
    assumed: Mapping[str, bytes] | None = None,
    approved: str = "",
    restraint: Restraint | None = None,
) -> Outcome:
    """A real run starts with the pass that check mode makes, so whatever can be refused is, before the first write.

    Check mode can take files for `assumed` to be in the store already. `approved` is the digest of an earlier check.
    A caller that gives a `restraint` goes on to the machines, and so reports those that could not be built itself.
    """
    work = run_preflight(plan, settings, findings, say, reach, open_lock, assumed=assumed)
    plan = work.plan
    stages = work.stages
    passes = work.passes
    lock = work.lock
    state = work.passes.state
    passes.restraint = restraint or Restraint()
    migration = Migration(passes, stages, work.journal, findings)
    first_call = check or progress.converged is None
    by_terraform = is_left_to_terraform(work.builder, settings)
    runs = migration.preview(whole=first_call)
    if first_call:
        work.prove(runs)
    if first_call and approved:
        require_approved(approved, plan_digest(plan, settings, _changes(runs)))
    if check:
        migration.warn_of_stops()
    elif by_terraform:
        runs = runs[:1]
        require_applied(runs[0].changes, findings)
        runs[0].changes.clear()
        if len(stages) > 1:
            findings.warning("unfinished-change", "spec.api", "More stages follow. Run terraform.yml after this.")
        stages = []
    else:
        if runs[0].changes or len(stages) > 1 or lock.left_behind:
            lock.take()
        runs = migration.advance(progress, runs[0])
    last = runs[-1]
    if last.unbuilt and restraint is None:
        raise SlipwayError("\n  ".join([UNBUILT, *last.unbuilt]))
    if last.oversized and settings.cloud_only:
        message = f"{', '.join(last.oversized)} must be drained before being removed. Run site.yml without it."
        findings.warning("not-drained", "slipway_cloud_only", message)
    return Outcome(
        plan=plan,
        changes=_changes(runs),
        nodes=passes.nodes_of(last.plan).for_roles(last.values),
        stages=stages if len(stages) > 1 else [],
        unfinished=migration.unfinished,
        locked=lock.held,
        awaits_restore=state.awaits_restore,
        values=last.values,
        user_data=last.user_data,
        by_terraform=by_terraform,
        oversized=last.oversized,
        held=last.held,
        unbuilt=last.unbuilt,
    )


def _changes(runs: list[ApplyContext]) -> list[Change]:
    """What several stages change is listed once, as the last of them leaves it."""
    changes: list[Change] = []
    for run in runs:
        again = set(map(str, run.changes))
        changes = [*(change for change in changes if str(change) not in again), *run.changes]
    return sorted(changes, key=lambda change: (change.kind, change.name, change.action))
