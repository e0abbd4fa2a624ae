"""How far this machine has got with its Node. nodeup ends before the kubelet registers, so a timer says it later."""

from __future__ import annotations

import logging
import time
from contextlib import suppress

from ...common.contract import paths
from ...common.contract.standing import (
    AWAITS_MANAGER,
    NOT_READY,
    READY,
    REPEAT_SECONDS,
    UNREGISTERED,
    is_uninitialised,
    registration_error,
    why_not_ready,
)
from ...common.errors import SlipwayError
from ...common.files import read_json
from ...common.kube import Object
from ...common.pki.node_profiles import KUBELET
from ...common.redaction import redact
from .boot import Node
from .credentials import node_certificate
from .host import Host
from .units import journal_of, last_words, stopped_among, unit_problems

log = logging.getLogger(__name__)

STEP = "announcement"
# A kubelet exits with these words after half a minute with no Node.
GIVES_UP = "Failed to initialize CSINode"


def announce(node: Node, problems: list[str]) -> None:
    """Print the standing when it changes, and after each run of nodeup. `problems` are those of the node's report."""
    host = node.host
    causes = _causes(host, problems)
    trouble = f"says: {causes[0]}" if causes else _trouble(node)
    line = redact(NOT_READY + trouble) if trouble else READY
    # A retry differs only in its numbers.
    said = (read_json(host.path(paths.STATUS)).get("run"), [letter for letter in line if not letter.isdigit()])
    period = int(time.time() / REPEAT_SECONDS) if trouble else 0
    if not host.is_done(STEP, (said, period)):
        log.info("%s", line)
        # On a full disk, it is said every time.
        with suppress(SlipwayError, OSError):
            host.mark_done(STEP, (said, period))


def why_no_node(node: Node) -> str:
    """Say what keeps the machine from a Node with addresses, which kube-proxy waits for; or nothing."""
    if causes := _causes(node.host, unit_problems(node.host, [KUBELET])):
        return causes[0]
    try:
        return NOT_READY + AWAITS_MANAGER if is_uninitialised(_own_node(node)) else ""
    except SlipwayError as error:
        return NOT_READY + str(error)


def _causes(host: Host, problems: list[str]) -> list[str]:
    """Leave out the exits of a kubelet that cannot register, since they would hide what refuses it."""
    return [problem for problem in problems if not (problem.startswith(f"{KUBELET} ") and _has_given_up(host))]


def _has_given_up(host: Host) -> bool:
    if stopped_among(host, [KUBELET]):
        return False
    return GIVES_UP in last_words(host, KUBELET) and bool(registration_error(journal_of(host, KUBELET)))


def _trouble(node: Node) -> str:
    try:
        return why_not_ready(_own_node(node))
    except SlipwayError as error:
        return str(error)


def _own_node(node: Node) -> Object:
    """Raise SlipwayError, with a phrase about this machine, if there is none to be had."""
    try:
        # This version is served from the API server's cache.
        path = f"/api/v1/nodes/{node.machine.name}?resourceVersion=0"
        found = node.kube(node_certificate(KUBELET), timeout=5).get(path)
    except (SlipwayError, OSError) as error:
        raise SlipwayError(f"cannot call the API: {error}") from error
    if found is None:
        complaint = registration_error(journal_of(node.host, KUBELET))
        raise SlipwayError(f"{UNREGISTERED}. The kubelet says: {complaint}" if complaint else UNREGISTERED)
    return found
