"""The end of a run whose round has found nothing to do. As tasks of their own, these would read everything again."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.waiting import Say
from ..kubeconfig.export import export_kubeconfig
from ..validate.closing import authority_warnings, closing_line, closing_warnings
from ..validate.health import Scope, Validation
from .rounds import Round

LAST_TASKS = ("kubeconfig", "validate")


def end_idle_run(
    live: LiveCluster, current: Round, tasks: Collection[str], warn: Say, *, is_first: bool
) -> dict[str, Any]:
    """Return the result's keys. It does not wait: a cluster that is not healthy at once is left to the later tasks."""
    if "validate" not in tasks:
        return {}
    visited = [node.name for node in current.review.observed if not node.is_spared]
    # After a change, no machine is taken at its word.
    validation = Validation(live, Scope(probed=visited if is_first else None), SshRunner(current.inventory))
    if validation.look():
        return {}
    result: dict[str, Any] = {"validated": True}
    if "kubeconfig" in tasks:
        exported = export_kubeconfig(live, warn, check=False)
        result |= {"changed": exported.changed, "kubeconfig": asdict(exported)}
    for warning in (*authority_warnings(live), *closing_warnings(live, validation)):
        warn(warning)
    live.say(closing_line(live, validation))
    return result
