"""Waiting for new machines: until the cloud has started them, and until SSH reaches them."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from ....module_utils.common.contract import paths
from ....module_utils.common.errors import SlipwayError
from ...access.hosts import Inventory
from ...access.live_cluster import LiveCluster
from ...access.ssh import FINAL_FAILURES
from ...access.ssh_commands import SshRunner
from ...core.findings import Findings
from ...core.waiting import TimedOutError, each
from ...manifest.spec import Group, Role
from ...provider.context import Restraint
from ...provider.machine import Machine, Shortfall
from ..apply.apply import apply_plan
from ..apply.migration import Progress
from .fleet import patience, unreachable


class NoLaunchError(SlipwayError):
    pass


def start_successors(live: LiveCluster) -> None:
    """Make the missing machines, in a cloud that has no scaling groups."""
    apply = partial(apply_plan, live.plan, live.settings, Findings(), check=False, say=live.say)
    apply(progress=Progress("open", {}), restraint=Restraint())


def launch_grace(live: LiveCluster) -> float:
    """Auto Scaling tries again, and its last failure may be from before."""
    return patience(live.timeout) - 1 if live.replacer.has_scaling_groups else 0


def cannot_launch(live: LiveCluster, shortfall: Shortfall, waited: float) -> bool:
    return shortfall.is_stuck and waited >= launch_grace(live)


def successors_among(new: list[Machine], places: int) -> list[str]:
    """Return those of a group's new machines that fill the places which the run has freed. No other is ever ended."""
    return [machine.id for machine in sorted(new, key=lambda machine: machine.launched_at)[:places]]


def await_successors(live: LiveCluster, group: Group, old: Collection[str]) -> list[Machine]:
    """Return all the cluster's machines, once the group is at its size without the old ones."""
    replacer = live.replacer
    if not replacer.has_scaling_groups:
        start_successors(live)
    machines: list[Machine] = []
    started = time.monotonic()

    def lacking() -> list[str]:
        machines[:] = live.machines()
        leaving = {*replacer.detached(machines), *old}
        counted = [machine for machine in machines if machine.id not in leaving]
        shortfalls = [shortfall for shortfall in live.shortfalls(counted) if shortfall.group.name == group.name]
        if shortfalls and cannot_launch(live, shortfalls[0], time.monotonic() - started):
            raise NoLaunchError(shortfalls[0].text)
        return [shortfall.text for shortfall in shortfalls]

    live.wait("the new machines", lacking)
    return machines


def await_ssh(live: LiveCluster, group: Group, names: Collection[str]) -> dict[str, str]:
    """Return why SSH has not come to reach some of these machines. One that is gone is not waited for."""
    finder = live.host_finder()
    problems = dict.fromkeys(names, "it has not been tried")
    left: dict[str, str] = {}
    # Once SSH is known to work, a machine that is slow is at fault itself.
    ssh_works_since: list[float] = []

    def attempt(ssh: SshRunner, name: str) -> str:
        try:
            if ssh.reaches(name):
                ssh.greet(name)
                ssh_works_since.append(time.monotonic())
        except SlipwayError as error:
            return str(error)
        return ""

    def outstanding() -> list[str]:
        booting = {machine.id for machine in finder.look()}
        present = {machine.id for machine in finder.machines}
        left.update(dict.fromkeys(problems.keys() - present, "it is gone"))
        ssh = SshRunner(finder.inventory_as_it_is())
        asked = [name for name in problems if name in present and name not in booting]
        answers = dict(zip(asked, each(lambda name: attempt(ssh, name), asked), strict=True))
        answers.update(dict.fromkeys(problems.keys() & booting, "it has not shown its SSH host key"))
        left.update({name: unreachable(group.name, text) for name, text in answers.items() if _is_final(text)})
        problems.clear()
        problems.update({name: text for name, text in answers.items() if text and name not in left})
        is_overdue = ssh_works_since and time.monotonic() - ssh_works_since[0] > patience(live.timeout)
        return [] if is_overdue and not booting else [f"{name}: {text}" for name, text in problems.items()]

    with suppress(TimedOutError):
        live.wait("SSH", outstanding)
    finder.pin()
    return {**left, **{name: unreachable(group.name, text) for name, text in problems.items()}}


def taken_together(inventory: Inventory, due: Collection[str]) -> dict[str, str]:
    """Return the group of each new worker that can get its config beside others, with no role."""
    hosts = {name: inventory.hosts[name] for name in due if name in inventory.hosts}
    workers = {
        name: host["slipway_instance_group"]
        for name, host in hosts.items()
        # Only the role waits for a machine to fetch its Python.
        if host["slipway_role"] == Role.NODE and host.get("ansible_python_interpreter", paths.PYTHON) != paths.PYTHON
    }
    return workers if len(workers) > 1 else {}


def _is_final(problem: str) -> bool:
    return any(words in problem for words in FINAL_FAILURES)
