"""What changing machines needs of a cloud. `Cloud.replacer` gives one."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Census:
    # How many machines each group wants now, and those that the groups have, detached or not.
    sizes: dict[str, int]
    machines: list[Machine]
    # Those that the cloud is taking out of their group. They may run for a long time yet.
    leaving: Collection[str] = ()


class Replacer(ABC):
    """The defaults are those of a cloud with no scaling groups, launch templates or machines in reserve."""

    # Whether the cloud itself starts a machine for one that is detached or terminated. If not, apply does.
    has_scaling_groups = False

    @abstractmethod
    def drift(self, machines: list[Machine], values: Values, user_data: UserData) -> dict[str, Drift]: ...

    @abstractmethod
    def census(self, groups: Collection[str], earlier: Collection[Machine] = ()) -> Census:
        """Count these groups. Of their `earlier` machines, those that show no sign of change need not be read again."""

    @abstractmethod
    def fallen(self, names: Collection[str]) -> set[str]:
        """Return those of these machines that have stopped or ended."""

    @abstractmethod
    def withdraw(self, machine: Machine) -> list[str]:
        """Take it out of every balancer. Call again until nothing is left to wait for."""

    @abstractmethod
    def restore(self, machine: Machine) -> list[str]:
        """Put it into its balancers. Call again until nothing is left to wait for."""

    @abstractmethod
    def terminate(self, machine: Machine) -> None: ...

    @abstractmethod
    def surplus(self, machines: list[Machine]) -> list[str]:
        """Return those that their groups have too many. Where there is a choice, the first in the list go."""

    def require_quota(self, machines: list[Machine], under_way: Collection[Machine] = ()) -> None:
        """Refuse if their successors would exceed a quota, together with those of the machines that are `under_way`."""
        return

    def remove(self, machine: Machine) -> None:
        """End it, with no successor."""
        self.terminate(machine)

    def release(self, machines: list[Machine]) -> list[str]:
        """Keep the cloud from holding ended machines for a drain. Call again until nothing is left to wait for."""
        return []

    def retag(self, machine: Machine) -> None:
        """Give it its group's tags, where apply does not keep them current."""
        return

    def discard_spares(self) -> list[str]:
        """End the machines that wait in reserve with an older config, and return them."""
        return []

    def detached(self, machines: list[Machine]) -> set[str]:
        """Return those that no longer count towards their group's size."""
        return set()

    def detach(self, machines: list[Machine]) -> None:
        """Have the cloud start a successor for each, while they go on running. They are all of one group."""
        raise AssertionError("no step surges where there are no scaling groups")

    def put_back(self, group: str, origin: str, runs: str, *, config_only: bool) -> bool:
        """Take a failed change out of the group's template, and return whether it was in there.

        The template becomes like a machine that was launched from `origin` and has the fingerprint `runs`.
        """
        return False
