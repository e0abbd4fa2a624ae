"""Real connections, from the operator and from a sample of the machines. Nothing is written anywhere."""

from __future__ import annotations

import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path as File

from ...module_utils.errors import SlipwayError
from ...module_utils.nodeup import paths
from ...module_utils.probe import MARK, read_dials
from ..clouds import Machine
from ..cluster.program import source
from ..cluster.ssh import write_ssh_config
from ..model.plan import Plan
from ..prover.claims import OPERATOR
from ..prover.verdicts import Path, Verdict, unknown
from ..settings import Settings
from ..waiting import each
from .log_lines import printable
from .readings import Dial, Json, clock_hop, dial_paths, nodeup_hop
from .sample import take_sample

__all__ = ["HOSTS_FLOW", "Dial", "probe"]

# Clocks, nodeup's state, and whatever the operator could not reach.
HOSTS_FLOW = "hosts"
UNITS = (paths.UNIT, "kops-configuration.service")
SSH_SECONDS = 35
_SSH_OPTIONS = ("BatchMode=yes", "ConnectTimeout=6", "ControlPath=none", "ForwardAgent=no", "RequestTTY=no")

Found = list[tuple[str, Path]]


def probe(plan: Plan, settings: Settings, dials: list[Dial]) -> dict[str, list[Path]]:
    """Return the paths that were tried, by flow."""
    if not settings.probe_hosts:
        return {}
    with ThreadPoolExecutor(1) as pool:
        own = pool.submit(from_operator, [dial for dial in dials if dial.source == OPERATOR], settings.proxy)
        found = _from_hosts(plan, settings, dials) + own.result()
    by_flow: dict[str, list[Path]] = {}
    for flow, path in dict.fromkeys(found):
        by_flow.setdefault(flow, []).append(path)
    return by_flow


def from_operator(dials: list[Dial], proxy: str) -> Found:
    found = _dialled(dials, "the operator", read_dials([asdict(dial) for dial in dials], proxy))
    # That this machine cannot get there takes nothing from the proof that those in the access list can.
    return [(HOSTS_FLOW if path.verdict == Verdict.UNKNOWN else flow, path) for flow, path in found]


def _dialled(dials: list[Dial], caller: str, readings: list[Json]) -> Found:
    now, pairs = datetime.now(UTC), zip(dials, readings, strict=True)
    return [(dial.flow, path) for dial, reading in pairs for path in dial_paths(dial, caller, reading, now)]


def _from_hosts(plan: Plan, settings: Settings, dials: list[Dial]) -> Found:
    try:
        sample = take_sample(plan, settings)
    except SlipwayError as error:
        return [_unreached(plan.cluster.name, str(error))]
    with tempfile.TemporaryDirectory() as folder:
        config = write_ssh_config(File(folder), sample.ssh, settings)
        visits = each(partial(from_host, config, dials), sample.machines)
    return [*(found for visit in visits for found in visit), *(_unreached(*one) for one in sample.unreached.items())]


def from_host(config: File, dials: list[Dial], machine: Machine) -> Found:
    group, name = machine.group, f"{machine.id} ({machine.group.name})"
    own = [dial for dial in dials if dial.source == group.role and (not dial.groups or group.name in dial.groups)]
    try:
        asked = time.time()
        readings = json.loads(_run(config, machine.id, {"dials": [asdict(dial) for dial in own], "units": UNITS}))
        hops = (clock_hop(machine.id, readings, asked, time.time()), nodeup_hop(machine.id, readings["nodeup"]))
        return [(HOSTS_FLOW, Path(OPERATOR, name, hops)), *_dialled(own, name, readings["dials"])]
    except SlipwayError as error:
        return [_unreached(machine.id, str(error))]
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        return [_unreached(machine.id, "its answer cannot be read")]


def _run(config: File, alias: str, request: Json) -> str:
    program = f"{source('probe.py')}\nmain({json.dumps(request)!r})\n"
    command = ["ssh", "-F", str(config), *(f"-o{option}" for option in _SSH_OPTIONS), alias, "python3 -IB -"]
    try:
        done = subprocess.run(command, input=program.encode(), capture_output=True, timeout=SSH_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise SlipwayError(f"SSH gave no answer in {SSH_SECONDS} s") from None
    except OSError as error:
        raise SlipwayError(f"ssh cannot be run here: {error.strerror}") from None
    # A login script may print, too.
    _, mark, answer = done.stdout.decode(errors="replace").rpartition(f"\n{MARK}")
    if not mark:
        complaints = done.stderr.decode(errors="replace").strip().splitlines()
        raise SlipwayError(printable(" ".join(complaints[-2:])) or f"ssh ended with status {done.returncode}")
    return answer.partition("\n")[0]


def _unreached(resource: str, reason: str) -> tuple[str, Path]:
    hop = unknown("probe", resource, f"It was not probed: {reason.rstrip('.')}.")
    return HOSTS_FLOW, Path(OPERATOR, resource, (hop,))
