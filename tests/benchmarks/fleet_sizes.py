"""Every playbook on a fleet of stand-ins that grows: time, CPU, memory, API calls and SSH connections."""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

from support.fleet.manifest import CLUSTER, Shape, manifest
from support.fleet.running import Fleet, Run, running_fleet
from support.lab import playbook_line
from support.meter import beside

# These must hardly grow from the last size but one to the last.
QUIET = ("site.yml, no change", "plan.yml", "status.yml", "the inventory", "a roll's preview")
PREVIEWED = ("etcd_restore", "rotate", "assets", "terraform", "destroy")
MOST_CPU_GROWTH, MOST_CALL_GROWTH, MOST_MEGABYTES = 2, 1.5, 200
# No run here waits for a lease, and on a busy machine short ones would run out.
LEASE_SECONDS = 240


def commands(fleet: Fleet, folder: Path, use_ssh: bool) -> dict[str, list[str]]:
    """Return them by title. None changes a machine."""

    def playbook(name: str, *options: str, **variables: object) -> list[str]:
        return playbook_line(name, *options, slipway_use_ssh=use_ssh, **variables)

    (source := folder / "slipway.yml").write_text(f"plugin: slipway.cluster.hosts\nslipway_use_ssh: {use_ssh}\n")
    (other := folder / "other-type.yaml").write_text(manifest(replace(fleet.shape, machine_type="t3.large")))
    quiet = (
        playbook("site"),
        playbook("plan"),
        playbook("status"),
        ["env", "ANSIBLE_INVENTORY_UNPARSED_FAILED=true", "ansible-inventory", f"--inventory={source}", "--list"],
        playbook("rolling_update", "--check", slipway_manifest=other),
    )
    return {
        **dict(zip(QUIET, quiet, strict=True)),
        "rolling_update.yml, no change": playbook("rolling_update"),
        **{f"{name}.yml": playbook(name) for name in ("validate", "doctor", "kubeconfig", "dump", "etcd_backup")},
        **{f"{name}.yml --check": playbook(name, "--check") for name in PREVIEWED},
    }


def typical(fleet: Fleet, line: list[str], rounds: int, seconds: float) -> Run:
    """Return the run with the median CPU time, but with the most that any has taken of the rest; or one that fails."""
    runs = []
    for _ in range(rounds):
        runs.append(fleet.measure(line, seconds))
        if runs[-1].failure:
            return runs[-1]
    median = sorted(runs, key=lambda run: run.cost.cpu)[rounds // 2]
    return replace(
        median,
        cost=median.cost._replace(megabytes=max(run.cost.megabytes for run in runs)),
        calls=max(run.calls for run in runs),
        ssh=reduce(or_, (run.ssh for run in runs)),
    )


def show(title: str, run: Run) -> Run:
    wall, cpu, megabytes = run.cost
    figures = f"{wall:8.1f}{cpu:8.1f}{megabytes:9.0f}{run.calls:11}{run.ssh['host']:10}{run.ssh['stand-in']:15}"
    print(f"  {title:32}{figures}  {run.failure}".rstrip(), flush=True)
    return run


def show_growth(title: str, small: Run, large: Run) -> None:
    if small.failure or large.failure:
        print(f"  {title:22}MISSED: it did not succeed")
        return
    cpu = beside(large.cost.cpu / small.cost.cpu, MOST_CPU_GROWTH, " times")
    calls = beside(large.calls / small.calls, MOST_CALL_GROWTH, " times")
    memory = beside(round(large.cost.megabytes), MOST_MEGABYTES, " MB")
    print(f"  {title:22}CPU {cpu}, calls {calls}, {memory}, SSH to stand-ins {beside(large.ssh['stand-in'], 0)}")


def size(text: str) -> Shape:
    groups, workers = map(int, text.split("x"))
    return Shape(groups, workers, lease_seconds=LEASE_SECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = [size(text) for text in ("1x10", "5x20", "50x20")]
    parser.add_argument("sizes", nargs="*", type=size, default=sizes, help="growing (default: 1x10 5x20 50x20)")
    parser.add_argument("--rounds", type=int, default=3, help="where there is a target (default: %(default)s)")
    parser.add_argument("--only", action="append", help="run only those whose title has this word")
    parser.add_argument("--no-ssh", action="store_true", help="set slipway_use_ssh to false")
    parser.add_argument("--patience", type=float, default=300, help="seconds for a run (default: %(default)s)")
    options = parser.parse_args()
    tables: list[dict[str, Run]] = []
    with tempfile.TemporaryDirectory() as name, running_fleet(Path(name), options.sizes[0], 0, 0) as fleet:
        for shape in options.sizes:
            started = time.monotonic()
            if shape != fleet.shape:
                fleet.describe(shape)
                fleet.build()
                print(f"\nThe fleet took {time.monotonic() - started:.0f} s to grow.")
            heading = f"{shape.total} workers in {shape.groups} groups"
            print(f"{heading:34}  wall s   CPU s  peak MB most calls  SSH host  SSH stand-ins")
            lines = commands(fleet, Path(name), not options.no_ssh)
            if shape is options.sizes[-1]:
                lines["destroy.yml"] = playbook_line("destroy", slipway_confirm=CLUSTER)
            tables.append({})
            for title, line in lines.items():
                if any(word in title for word in options.only or [""]):
                    rounds = options.rounds if title in QUIET and shape in options.sizes[-2:] else 1
                    tables[-1][title] = show(title, typical(fleet, line, rounds, options.patience))
    if len(tables) > 1:
        print(f"\n{options.sizes[-1].total} workers, beside {options.sizes[-2].total}")
        for title in (title for title in QUIET if title in tables[-1]):
            show_growth(title, tables[-2][title], tables[-1][title])
    if any(run.failure for table in tables for run in table.values()):
        raise SystemExit("Not every run succeeded.")


if __name__ == "__main__":
    main()
