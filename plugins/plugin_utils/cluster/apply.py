"""Bring the state store and the cloud in line with the Plan."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils.aws.session import Aws
from ...module_utils.changes import Change
from ..aws.connection import account_of, connect
from ..aws.live_ways import find_api_balancer, observe_ways
from ..aws.run import Owned, Run
from ..aws.store import location_for_members, open_store
from ..aws.survey import reported, survey_account
from ..manifest.findings import Findings
from ..model.plan import Plan
from ..model.stages import Stage, stages_between, without_balancer
from ..model.ways import Ways, ways_of
from ..settings import Settings
from ..waiting import Say
from .checksums import fetch_checksums
from .journal import Journal, read_journal, with_class_in_service
from .migration import ALL_THE_WAY, Migration, Progress
from .nodes import Nodes
from .own_manifests import with_own_manifests
from .passes import Passes
from .profiles import profile_fields
from .proof import prove_plan
from .state import State


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    changes: list[Change]
    nodes: dict[str, dict[str, Any]]
    # Empty unless the ways in change.
    stages: list[Stage]
    # Whether the next stage only waits for the roles to run, and for another call.
    unfinished: bool


def apply_plan(
    plan: Plan, settings: Settings, findings: Findings, *, check: bool, say: Say, progress: Progress = ALL_THE_WAY
) -> Outcome:
    """A real run starts with the pass that check mode makes, so whatever can be refused is, before the first write."""
    aws = connect(settings, plan.cluster.region)
    account = account_of(aws)
    owned = Owned(aws, plan.cluster.name)
    survey = survey_account(aws, account, plan, owned, settings, findings)
    plan, cluster = survey.plan, survey.plan.cluster
    plan = with_own_manifests(plan, aws, settings, findings)
    checksums = fetch_checksums(plan.assets, settings, findings)
    with reported(findings, "store", "spec.configBase"):
        store = open_store(aws, settings, cluster.store, account)
        state, journal = State(store, cluster), read_journal(store)
        volumes = [owned.get("volume", volume.name) for volume in plan.aws.volumes]
        state.check(findings, has_volumes=any(volumes), has_machines=bool(survey.groups))
    findings.stop_on_errors()
    journal = journal or Journal(observe_ways(aws, plan, survey.zone) if survey.groups else ways_of(plan))
    plan = with_class_in_service(plan, journal, settings)
    in_order = bool(survey.groups) and settings.ordered_changes
    stages = stages_between(_still_open(aws, journal.ways, plan) if in_order else None, plan)
    profiles = profile_fields(cluster, store, survey.profile_roles)

    def nodes(plan: Plan) -> Nodes:
        return Nodes(plan, state.keysets, checksums, location_for_members(store), profiles, settings)

    passes = Passes(aws, settings, say, state, nodes, owned, survey)
    migration = Migration(passes, stages, journal, findings)
    first_call = check or progress.converged is None
    runs = migration.preview(whole=first_call)
    if first_call:
        detours = [(stage, run.values) for stage, run in zip(stages, runs, strict=True) if stage.detours]
        prove_plan(aws, plan, runs[-1].values, survey.zone, settings, findings, detours)
    if check:
        migration.warn_of_stops()
    else:
        runs = migration.advance(progress, runs[0])
    for_roles = passes.nodes_of(runs[-1].plan).for_roles(runs[-1].values)
    return Outcome(plan, _changes(runs), for_roles, stages if len(stages) > 1 else [], migration.unfinished)


def _still_open(aws: Aws, live: Ways, plan: Plan) -> Ways:
    for kind in live.fronts.keys() - ways_of(plan).fronts.keys():
        if find_api_balancer(aws, plan.cluster.name, kind) is None:
            live = without_balancer(live, kind, plan)
    return live


def _changes(runs: list[Run]) -> list[Change]:
    """What several stages change is listed once, as the last of them leaves it."""
    changes: list[Change] = []
    for run in runs:
        again = set(map(str, run.changes))
        changes = [*(change for change in changes if str(change) not in again), *run.changes]
    return sorted(changes, key=lambda change: (change.kind, change.name, change.action))
