"""What changing machines needs of a cloud. `Cloud.replacer` gives one."""

from dataclasses import dataclass
from typing import Protocol

from ..core.references import Values
from .context import UserData
from .machine import Machine


@dataclass(frozen=True)
class Drift:
    """How a machine differs from one that would be started now."""

    # The differences that only a new machine removes.
    reasons: tuple[str, ...]
    has_current_user_data: bool
    lacks_tags: bool = False
    # The version of the template that it was launched from, where the cloud has templates.
    origin: str = ""


class Replacer(Protocol):
    # Whether the cloud itself starts a machine for one that is detached or terminated. If not, apply does.
    has_scaling_groups: bool

    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]: ...

    def retag(self, machine: Machine) -> None: ...

    def discard_spares(self) -> list[str]:
        """End the machines that wait in reserve with an older config, and return them."""

    def detached(self, machines: list[Machine]) -> set[str]:
        """Return those that no longer count towards their group's size."""

    def detach(self, machine: Machine) -> None: ...

    def withdraw(self, machine: Machine) -> list[str]:
        """Take it out of every balancer. Call again until nothing is left to wait for."""

    def restore(self, machine: Machine) -> list[str]:
        """Put it into its balancers. Call again until nothing is left to wait for."""

    def terminate(self, machine: Machine) -> None: ...

    def surplus(self, machines: list[Machine]) -> list[str]:
        """Return those that their groups have too many. Where there is a choice, the first in the list go."""

    def remove(self, machine: Machine) -> None:
        """End it, with no successor."""

    def put_back(self, group: str, origin: str, runs: str, *, config_only: bool) -> bool:
        """Take a failed change out of the group's template, and return whether it was in there.

        The template becomes like a machine that was launched from `origin` and has the fingerprint `runs`.
        """
