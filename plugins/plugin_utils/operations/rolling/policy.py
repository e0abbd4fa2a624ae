"""What a playbook allows the engine to do. The playbooks differ in nothing else."""

from collections.abc import Callable
from dataclasses import dataclass

from ...core.settings import Settings
from .fleet import ObservedMachine
from .steps import Remedy


@dataclass(frozen=True)
class Policy:
    # Without this, no machine is replaced and no minor version moves.
    replaces: bool = True
    # How far a change of the API endpoints is taken.
    through: str = "open"
    # Whether the workers' updates are left to a play of their own, with further rounds after it.
    hands_over: bool = False
    # False for an operator who reaches the machines and not the API.
    uses_api: bool = True
    # Returns those of the machines that --limit leaves.
    within_limit: Callable[[set[str]], set[str]] = set

    def remedies(self, settings: Settings) -> set[Remedy]:
        if self.replaces:
            return set(Remedy)
        if settings.cloud_only:
            return set()
        return {Remedy.RETAG, Remedy.UPDATE, Remedy.REMOVE} if self.uses_api else {Remedy.RETAG, Remedy.UPDATE}

    def allowed(self, fleet: list[ObservedMachine], settings: Settings) -> set[str]:
        groups = settings.only_groups if self.replaces else ()
        chosen = {observed.name for observed in fleet if not groups or observed.group.name in groups}
        return chosen & self.within_limit({observed.name for observed in fleet})
