"""The program that ssh runs for an inventory's host: it brings the SSH files up to date with the cloud.

It has no vault password and no variables for a template, so it takes the manifest from the state store.
"""

import sys
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....module_utils.common.errors import SlipwayError
from ...access.hosts import CONSOLES_AT_ONCE, HostFinder, jump_alias, ssh_options
from ...clouds.registry import open_cloud, open_store
from ...core.settings import Settings, load_settings
from ...core.waiting import TimedOutError, wait_for
from ...manifest.spec import Role, StoreLocation
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...state.revisions import current_revision
from ..planning import require_plan
from ..variables.memory import recall
from ..variables.stored_manifest import with_revision
from .ssh_folder import SshFolder

# No bastion is replaced this fast. When a jump fails for another cause, each host would otherwise ask the cloud.
_SETTLED_SECONDS = 10


class Refresher:
    def __init__(self, folder: SshFolder, alias: str) -> None:
        self._folder = folder
        self._alias = alias
        self._request = folder.request()
        self._jump = jump_alias(self._request["cluster"])

    def run(self) -> None:
        seconds = self._request["seconds"]
        try:
            wait_for(self._alias, self._outstanding, seconds, lambda line: print(line, file=sys.stderr))
        except TimedOutError:
            advice = "Try again, or raise host_key_timeout in the inventory's source."
            raise SlipwayError(f"{self._alias} has shown no SSH host key in {seconds} s. {advice}") from None

    def _outstanding(self) -> list[str]:
        with self._folder.locked():
            return [] if self._has_just_been_done() else self._refresh()

    def _has_just_been_done(self) -> bool:
        if self._alias not in self._folder.host_keys():
            return False
        settled = self._folder.settled
        return self._alias != self._jump or (
            settled.exists() and 0 <= time.time() - settled.stat().st_mtime < _SETTLED_SECONDS
        )

    def _refresh(self) -> list[str]:
        plan = self._plan
        finder = HostFinder(plan, self._settings, self._cloud, self._folder.host_keys())
        booting = finder.look(CONSOLES_AT_ONCE, first=self._alias)
        hosts = finder.ssh_hosts(with_keyless=True)
        if not hosts and plan.cluster.groups_of(Role.BASTION):
            return ["no bastion is running"]
        self._folder.write(hosts, ssh_options(self._settings))
        new_bastions = [machine for machine in booting if machine.group.role == Role.BASTION]
        if not new_bastions:
            self._folder.settled.touch()
        awaited = new_bastions if self._alias == self._jump else [m for m in booting if m.id == self._alias]
        if awaited:
            return [f"{machine.id} has not shown its SSH host key" for machine in awaited]
        if self._alias not in hosts:
            raise SlipwayError(f"{self._alias} is no longer a running machine of {plan.cluster.name}.")
        if not hosts[self._alias].keys:
            raise SlipwayError(f"The console of {self._alias} shows no SSH host key. Replace the machine.")
        return []

    @cached_property
    def _settings(self) -> Settings:
        settings = replace(load_settings(self._request["variables"]), kops_state_store=self._request["kops_store"])
        store = open_store(StoreLocation(**self._request["store"]), settings)
        revision = current_revision(store)
        return recall(with_revision(settings, store, revision) if revision else settings)

    @cached_property
    def _plan(self) -> Plan:
        return require_plan(self._settings)

    @cached_property
    def _cloud(self) -> Cloud:
        return open_cloud(self._plan.cluster, self._settings)


if __name__ == "__main__":
    try:
        Refresher(SshFolder(Path(sys.argv[1])), sys.argv[2]).run()
    except SlipwayError as error:
        sys.exit(str(error))
