"""Which stage of a change to write. A stage follows only once the one before it is applied and the cluster is ready."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from ...manifest.spec import Role
from ...model.stages import Stage
from ...provider.context import ApplyContext
from ...state.migration_state import MigrationState
from ..apply.by_terraform import unapplied
from ..apply.migration import MACHINES_SHOWN, Migration, entering
from ..apply.preflight import Preflight
from ..rolling.fleet import Fleet

NOT_APPLIED = "Its files have not been applied yet."


@dataclass(frozen=True)
class Choice:
    stage: Stage
    journal: MigrationState
    # The comparison of the stage with the cloud as it is.
    preview: ApplyContext
    # Why the next stage cannot follow, if this one has been written before.
    obstacle: str = ""


class Chooser:
    def __init__(self, work: Preflight, migration: Migration, previews: list[ApplyContext], *, check: bool) -> None:
        self._work = work
        self._migration = migration
        self._previews = previews
        self._check = check
        self._settings = work.passes.settings

    def choose(self) -> Choice:
        journal = self._work.journal
        stages = self._work.stages
        for stage, preview in zip(stages, self._previews, strict=True):
            is_written = (stage.ways, stage.joining) == (journal.ways, journal.joining)
            if is_written and stage is not stages[-1]:
                if obstacle := self.obstacle(preview, stage.awaits):
                    return Choice(stage, journal, preview, obstacle)
                continue
            if stage is not stages[0] and not self._check:
                self._migration.wait_until_ready(self._previews[0])
                journal = replace(journal, names_cached=False)
            break
        # Terraform deletes a balancer that its files no longer have.
        return Choice(stage, replace(entering(journal, stage), retired=()), preview)

    def obstacle(self, preview: ApplyContext, awaited: Collection[Role]) -> str:
        if unapplied(preview.changes):
            return NOT_APPLIED
        behind = self._machines_behind(preview, awaited) if awaited else []
        more = f" and {len(behind) - MACHINES_SHOWN} more" if len(behind) > MACHINES_SHOWN else ""
        names = ", ".join(behind[:MACHINES_SHOWN]) + more
        return names and f"{names} may still have the old config. Run rolling_update.yml to bring them up to date."

    def _machines_behind(self, preview: ApplyContext, roles: Collection[Role]) -> list[str]:
        """One that did not boot with its group's config may have got it from a role."""
        behind = self._migration.machines_behind(preview, roles, {})
        if not behind or self._settings.cloud_only:
            return behind
        fleet = Fleet(preview.plan, self._settings, self._work.cloud, {}, uses_api=True)
        return self._migration.machines_behind(preview, roles, fleet.fingerprints())
