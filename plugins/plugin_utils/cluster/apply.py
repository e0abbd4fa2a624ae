"""Bring the state store and the cloud in line with the Plan."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from ...module_utils.changes import Change
from ...module_utils.pki.keyset import SERVICE_ACCOUNT
from ..aws.connection import account_of, connect
from ..aws.converge import converge
from ..aws.issuer import publish_keys
from ..aws.run import Owned, Run
from ..aws.store import location_for_members, open_store
from ..aws.survey import reported, survey_account
from ..manifest.findings import Findings
from ..model.plan import Plan
from ..model.references import Values
from ..settings import Settings
from ..waiting import Say
from .checksums import fetch_checksums
from .nodes import Nodes
from .own_manifests import with_own_manifests
from .profiles import profile_fields
from .proof import prove_plan
from .state import State


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    changes: list[Change]
    nodes: dict[str, dict[str, Any]]


def apply_plan(plan: Plan, settings: Settings, findings: Findings, *, check: bool, say: Say) -> Outcome:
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
        state = State(store, cluster)
        volumes = [owned.get("volume", volume.name) for volume in plan.aws.volumes]
        state.check(findings, has_volumes=any(volumes), has_machines=bool(survey.groups))
    findings.stop_on_errors()
    profiles = profile_fields(cluster, store, survey.profile_roles)
    nodes = Nodes(plan, state.keysets, checksums, location_for_members(store), profiles, settings)

    def one_pass(*, preview: bool) -> Run:
        run = Run(aws, plan, owned, Values(survey.values), preview, say, settings.timeout)
        state.save(run, *nodes.store_files())
        if survey.discovery_bucket:
            publish_keys(run, survey.discovery_bucket, state.keysets[SERVICE_ACCOUNT])
        converge(run, survey, partial(nodes.user_data, run.values))
        return run

    run = one_pass(preview=True)
    prove_plan(aws, plan, run.values, survey.zone, settings, findings)
    if run.changes and not check:
        run = one_pass(preview=False)
    changes = sorted(run.changes, key=lambda change: (change.kind, change.name, change.action))
    return Outcome(plan, changes, nodes.for_roles(run.values))
