"""Real connections, from the operator and from a sample of the machines. Nothing is written anywhere."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, starmap
from pathlib import Path as File

from ....module_utils.common.contract import paths
from ....module_utils.common.errors import SlipwayError
from ....module_utils.node.probe import read_dials
from ...core.settings import Settings
from ...core.verdicts import Path, Verdict, unknown
from ...prover.claims import OPERATOR
from ...provider.machine import Machine
from .readings import Dial, Json, clock_hop, dial_paths, nodeup_hop
from .ssh_probes import SshProbes, ask

__all__ = ["HOSTS_FLOW", "Dial", "probe"]

# Clocks, nodeup's state, and whatever the operator could not reach.
HOSTS_FLOW = "hosts"
UNITS = (paths.UNIT, "kops-configuration.service")

Found = list[tuple[str, Path]]


def probe(visits: SshProbes, settings: Settings, dials: list[Dial]) -> dict[str, list[Path]]:
    """Return the paths that were tried, by flow."""
    with ThreadPoolExecutor(1) as pool:
        own = pool.submit(from_operator, [dial for dial in dials if dial.source == OPERATOR], settings.proxy)
        visited = visits.to_each(lambda config, machine: from_host(config, dials, machine))
        found = [*chain(*visited), *starmap(_unreached, visits.sample.unreached.items()), *own.result()]
    by_flow: dict[str, list[Path]] = {}
    for flow, path in dict.fromkeys(found):
        by_flow.setdefault(flow, []).append(path)
    return by_flow


def from_operator(dials: list[Dial], proxy: str) -> Found:
    found = _dialled(dials, "the operator", read_dials([asdict(dial) for dial in dials], proxy))
    # That this machine cannot get there takes nothing from the proof that those in the access list can.
    return [(HOSTS_FLOW if path.verdict == Verdict.UNKNOWN else flow, path) for flow, path in found]


def _dialled(dials: list[Dial], caller: str, readings: list[Json]) -> Found:
    now = datetime.now(UTC)
    pairs = zip(dials, readings, strict=True)
    return [(dial.flow, path) for dial, reading in pairs for path in dial_paths(dial, caller, reading, now)]


def from_host(config: File, dials: list[Dial], machine: Machine) -> Found:
    group = machine.group
    name = f"{machine.id} ({machine.group.name})"
    own = [dial for dial in dials if dial.source == group.role and (not dial.groups or group.name in dial.groups)]
    try:
        asked = time.time()
        readings = ask(config, machine.id, {"dials": [asdict(dial) for dial in own], "units": UNITS})
        hops = (clock_hop(machine.id, readings, asked, time.time()), nodeup_hop(machine.id, readings["nodeup"]))
        return [(HOSTS_FLOW, Path(OPERATOR, name, hops)), *_dialled(own, name, readings["dials"])]
    except SlipwayError as error:
        return [_unreached(machine.id, str(error))]
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError):
        return [_unreached(machine.id, "its answer cannot be read")]


def _unreached(resource: str, reason: str) -> tuple[str, Path]:
    hop = unknown("probe", resource, f"It was not probed: {reason.rstrip('.')}.")
    return HOSTS_FLOW, Path(OPERATOR, resource, (hop,))
