"""rolling_update.yml replaces every stand-in of a fleet: its time beside the least possible, and any limit broken."""

import argparse
import tempfile
from dataclasses import replace
from itertools import cycle
from math import ceil
from pathlib import Path

from support.fleet.manifest import Shape
from support.fleet.options import add_options, shape_of
from support.fleet.running import Fleet, running_fleet
from support.fleet.watcher import watching
from support.lab import playbook_line
from support.meter import beside

MOST_BESIDE_FLOOR = 1.25
# Each roll changes to the next.
MACHINE_TYPES = ("t3.large", "t3.xlarge", "t3.medium")


def floor(shape: Shape, parallel: int, boot: float, eviction: float) -> float:
    """Each replacement holds one of its group's spare places while one machine boots and another is emptied."""
    turns = ceil(shape.workers / (shape.max_surge + shape.max_unavailable))
    return ceil(shape.groups / parallel) * turns * (boot + eviction)


def roll(fleet: Fleet, options: argparse.Namespace, parallel: int, machine_type: str) -> bool:
    """Return whether every worker was replaced, with no limit broken."""
    shape = fleet.shape
    boot, eviction = (options.boot, options.eviction) if parallel == 1 else options.parallel_times
    least = floor(shape, parallel, boot, eviction)
    print(f"  {parallel} at a time, with {boot:g} s to boot and {eviction:g} s to evict:", flush=True)
    fleet.set_times(boot, eviction)
    with watching(fleet.lab.home, shape) as watcher:
        old = fleet.workers()
        fleet.describe(replace(shape, machine_type=machine_type))
        line = playbook_line("rolling_update", slipway_parallel_groups=parallel)
        run = fleet.measure(line, options.patience * least + 60)
        new = fleet.workers()
    wall, cpu, megabytes = run.cost
    is_whole = not run.failure and len(new) == shape.total and old.isdisjoint(new)
    ratio = beside(wall / least, MOST_BESIDE_FLOOR, " times") if is_whole else "MISSED: it did not finish"
    print(f"    {len(old - new)} replaced in {wall:.0f} s. The floor is {least:.0f} s: {ratio}")
    print(
        f"    {cpu:.0f} s of CPU, {megabytes:.0f} MB, {run.calls} API calls, {run.ssh['stand-in']} SSH tries on workers"
    )
    print(f"    {watcher.verdict()}", flush=True)
    if run.failure:
        print(f"    The playbook {run.failure}", flush=True)
    if options.log:
        options.log.write_text(run.output)
    return is_whole and not watcher.breaches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_options(parser, Shape(10, 20, max_surge=2), boot=4, eviction=3)
    parser.add_argument(
        "--parallel-times",
        type=float,
        nargs=2,
        default=(14, 8),
        metavar=("BOOT", "EVICTION"),
        help="in place of those two, for several groups at a time (default: %(default)s)",
    )
    parser.add_argument("--parallel", type=int, action="append", help="groups at a time (default: 1, and then all)")
    parser.add_argument("--patience", type=float, default=1.5, help="stop a minute after this many times the floor")
    parser.add_argument("--log", type=Path, help="a file for the last playbook's output")
    options = parser.parse_args()
    print(
        f"Replacing {options.groups} groups of {options.workers} workers: maxSurge {options.max_surge}, "
        f"maxUnavailable {options.max_unavailable}",
        flush=True,
    )
    rolls = zip(options.parallel or sorted({1, options.groups}), cycle(MACHINE_TYPES))
    with (
        tempfile.TemporaryDirectory() as folder,
        running_fleet(Path(folder), shape_of(options), options.boot, options.eviction) as fleet,
    ):
        results = [roll(fleet, options, parallel, machine_type) for parallel, machine_type in rolls]
    if not all(results):
        raise SystemExit("Every worker must be replaced, and no limit broken.")


if __name__ == "__main__":
    main()
