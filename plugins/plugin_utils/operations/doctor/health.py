"""The health verdict, as the doctor asks for it. It tries no write: stale leases show that none succeeds."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ....module_utils.common.errors import SlipwayError
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.settings import Settings
from ...core.waiting import Say, TimedOutError
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...provider.doctor.examination import Examination
from ...provider.machine import Machine
from ..validate.expiry import expiring_leaves
from ..validate.health import NO_ANSWER, Problem, Scope, Validation
from .sample import LARGEST

# Long enough to see a lease move whose holder's clock is off.
SECONDS = 15
# The API gives these to a caller who is simply not in its network.
_FROM_OUTSIDE = ("name: it does not resolve", "connection: timed out")


@dataclass
class Health:
    machines: list[Machine] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Why the API has not said which machines are Nodes. Empty if it has.
    no_api: str = ""
    was_asked: bool = False
    ssh: SshRunner | None = None
    # Each with its finding's code.
    warnings: list[tuple[str, str]] = field(default_factory=list)


def examine_health(cloud: Cloud, plan: Plan, examined: Examination, settings: Settings, say: Say) -> Health:
    reason = "slipway_probe_hosts is false."
    if settings.memory.run_by_kops:
        reason = "kOps runs the cluster, so `kops validate cluster` tells."
    elif settings.probe_hosts:
        try:
            return _ask(LiveCluster(plan, replace(settings, timeout=SECONDS), say, cloud))
        except SlipwayError as error:
            # The doctor also serves those who may not read the keys.
            reason = str(error)
            say(f"The API is not asked about the cluster's health: {error}")
    try:
        machines = examined.machines() if examined.machines else cloud.machines(plan)
        return Health(machines, no_api=f"The API was not asked: {reason}")
    except SlipwayError as error:
        return Health(no_api=f"The machines cannot be listed: {error}")


def _ask(live: LiveCluster) -> Health:
    health = Health(was_asked=True)
    # The probes say why there is no SSH.
    with suppress(SlipwayError):
        health.ssh = live.ssh(most_consoles=LARGEST)
    # A group's size is for the Launch link to judge.
    validation = Validation(live, Scope(writes=False, sizes=False), health.ssh)

    def outstanding() -> list[str]:
        health.problems = [problem for problem in validation.look() if not _is_out_of_reach(problem)]
        return [problem.text for problem in health.problems]

    with suppress(TimedOutError):
        # A wait reads everything again, which a healthy cluster is spared.
        if outstanding():
            live.wait("the cluster", outstanding)
    health.machines = validation.machines
    health.no_api = validation.no_answer
    health.warnings = [("health", warning) for warning in validation.warnings]
    if any(words in health.no_api for words in _FROM_OUTSIDE):
        message = f"Only what SSH and consoles tell of the cluster's health is known: {health.no_api}"
        health.warnings.append(("health-unknown", message))
    health.warnings += [("expiry", warning) for warning in expiring_leaves(validation.nodes)]
    return health


def _is_out_of_reach(problem: Problem) -> bool:
    return problem.text.startswith(NO_ANSWER) and any(words in problem.text for words in _FROM_OUTSIDE)
