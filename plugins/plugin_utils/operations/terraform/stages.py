"""Which stage of a change to write. A stage follows only once the one before it is applied and the cluster is ready."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ...access.live_cluster import LiveCluster
from ...core.settings import Settings
from ...core.wording import abridged
from ...manifest.spec import Role
from ...model.stages import Stage
from ...provider.context import ApplyContext
from ...state.migration_state import MigrationState
from ..apply.by_terraform import unapplied
from ..apply.migration import entering
from ..apply.preflight import Preflight
from ..rolling.fleet import Fleet


@dataclass(frozen=True)
class Choice:
    stage: Stage
    migration_state: MigrationState
    # The comparison of the stage with the cloud as it is.
    preview: ApplyContext
    # Why the next stage cannot follow, if this one has been written before.
    obstacle: str = ""


def choose_stage(preflight: Preflight, previews: list[ApplyContext], settings: Settings, *, check: bool) -> Choice:
    """Return the first stage that is not both applied and complete, once the cluster is ready for it."""
    state = preflight.migration.state
    stages = preflight.stages
    for stage, preview in zip(stages, previews, strict=True):
        is_written = (stage.endpoints, stage.joining) == (state.endpoints, state.joining)
        if is_written and stage is not stages[-1]:
            if obstacle := find_obstacle(preflight, preview, stage.awaits, settings):
                return Choice(stage, state, preview, obstacle)
            continue
        if stage is not stages[0] and not check:
            preflight.migration.wait_until_ready(previews[0])
            state = replace(state, names_cached=False)
        break
    # Terraform deletes a balancer that its files no longer have.
    return Choice(stage, replace(entering(state, stage), retired=()), preview)


def find_obstacle(preflight: Preflight, preview: ApplyContext, awaited: Collection[Role], settings: Settings) -> str:
    """Say why a stage that has been written is not complete; an empty string if it is."""
    if unapplied(preview.changes):
        return "Its files have not been applied yet."
    behind = preflight.migration.machines_behind(preview, awaited, {}) if awaited else []
    # A machine that did not boot with its group's config may have got it from a role.
    if behind and not settings.cloud_only:
        fleet = Fleet(LiveCluster(preview.plan, settings, preview.say, preflight.cloud), {}, uses_api=True)
        behind = preflight.migration.machines_behind(preview, awaited, fleet.fingerprints())
    if not behind:
        return ""
    return f"{abridged(behind)} may still have the old config. Run rolling_update.yml to bring them up to date."
