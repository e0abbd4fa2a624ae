"""What every operation on a running cluster works with."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from ..clouds.registry import open_cloud
from ..core.settings import Settings
from ..core.waiting import Say, wait_for
from ..model.plan import Plan
from ..provider.cloud import Cloud
from ..provider.machine import Machine, Shortfall
from ..provider.replacer import Replacer
from .admin import Admin
from .hosts import HostFinder
from .ssh_commands import SshRunner


@dataclass
class LiveCluster:
    plan: Plan
    settings: Settings
    say: Say
    cloud: Cloud

    def __post_init__(self) -> None:
        self.cluster = self.plan.cluster
        self.timeout = self.settings.timeout

    @cached_property
    def admin(self) -> Admin:
        return self.new_admin()

    def new_admin(self) -> Admin:
        """Return the access to the API as it is now. It refuses a store that holds no cluster."""
        return Admin(self.plan, self.settings, self.cloud)

    @property
    def replacer(self) -> Replacer:
        return self.cloud.replacer(self.plan)

    def machines(self) -> list[Machine]:
        return self.cloud.machines(self.plan)

    def shortfalls(self, machines: list[Machine]) -> list[Shortfall]:
        return self.cloud.shortfalls(self.plan, machines)

    def host_finder(self) -> HostFinder:
        return HostFinder(self.plan, self.settings, self.cloud)

    def ssh(self, most_consoles: int | None = None, spared: Collection[str] = ()) -> SshRunner:
        """Return a runner for the machines that can be reached now. Nothing is waited for, or written to the store."""
        finder = self.host_finder()
        finder.unneeded = spared
        finder.look(most_consoles)
        return SshRunner(finder.inventory_as_it_is())

    def wait(self, goal: str, outstanding: Callable[[], list[str]]) -> None:
        wait_for(goal, outstanding, self.timeout, self.say)


def open_cluster(plan: Plan, settings: Settings, say: Say) -> LiveCluster:
    return LiveCluster(plan, settings, say, open_cloud(plan.cluster, settings))
