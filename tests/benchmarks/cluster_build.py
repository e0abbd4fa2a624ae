"""The example cluster: from an empty lab to validated, a run that changes nothing, and one that changes workers."""

import argparse
import re
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from support.lab import REPOSITORY, changed_counts, playbook_line
from support.meter import Cost, Metered, beside, empty_playbook, median, metered
from support.releases import unpack

MOST_BESIDE_EMPTY, MOST_TASKS = 6, 12
IDLE_RUNS = 3
LAB = (sys.executable, "extensions/lab/lab.py")


@contextmanager
def empty_lab(checkout: Path) -> Iterator[Callable[..., Metered]]:
    """Yield a function that runs this checkout's site.yml, which starts its lab."""
    with tempfile.TemporaryDirectory() as folder:
        run = partial(metered, environment={"SLIPWAY_LAB_DIR": f"{folder}/lab"}, checkout=checkout)
        try:
            yield lambda **variables: run(playbook_line("site", **variables)).checked()
        finally:
            run([*LAB, "down"]).checked()


def build(site: Callable[..., Metered]) -> Cost:
    built = site()
    if "nodes are Ready" not in built.output:
        raise SystemExit(f"It was not validated:\n{built.output}")
    return built.cost


def change_nothing(site: Callable[..., Metered]) -> Cost:
    again = site()
    if any(changed_counts(again.output).values()):
        raise SystemExit(f"A second run has changed it:\n{again.output}")
    return again.cost


def most_tasks(output: str) -> int:
    recaps = re.findall(r"^i-\w+ +: ok=(\d+).* skipped=(\d+)", output, re.MULTILINE)
    return max(int(ok) + int(skipped) for ok, skipped in recaps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--beside", metavar="COMMIT", help="also build the example with this commit, in turns")
    arguments = parser.parse_args()
    theirs = f"new, at {arguments.beside}"
    costs: dict[str, list[Cost]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        other = unpack(arguments.beside, folder / "other") if arguments.beside else None
        if arguments.beside and not other:
            raise SystemExit(f"--beside needs a commit of this repository, and {arguments.beside} is none.")
        for checkout in filter(None, (other, REPOSITORY)):
            metered([*LAB, "setup"], checkout=checkout).checked()
        for number in range(1, arguments.rounds + 1):
            if other:
                with empty_lab(other) as site:
                    costs[theirs].append(build(site))
            with empty_lab(REPOSITORY) as site:
                costs["new cluster"].append(build(site))
                # In turns and with the lab running, so that both share the cores with the same cluster.
                for __ in range(IDLE_RUNS):
                    costs["no change"].append(change_nothing(site))
                    costs["empty playbook"].append(empty_playbook(folder))
                if number == arguments.rounds:
                    changed = site(slipway_set={"spec.kubelet.maxPods": 77})
                    costs["both workers"].append(changed.cost)

    print("The example cluster, downloads cached: median (range)")
    for title, runs in costs.items():
        wall, cpu, megabytes = median(runs)
        spread = f"{min(run.wall for run in runs):.1f}-{max(run.wall for run in runs):.1f} in {len(runs)}"
        print(f"  {title:18}{wall:5.1f} s ({spread}), {cpu:.1f} s of CPU, {megabytes:.0f} MB")

    def ratio(title: str, base: str, part: str = "wall") -> float:
        pairs = zip(costs[title], costs[base], strict=True)
        return statistics.median(getattr(run, part) / getattr(its_base, part) for run, its_base in pairs)

    if other:
        print(f"  A new cluster, beside {arguments.beside}: {beside(ratio('new cluster', theirs), 1, ' times')}")
    wall, cpu = (ratio("no change", "empty playbook", part) for part in ("wall", "cpu"))
    print(f"  No change, beside an empty playbook: {beside(wall, MOST_BESIDE_EMPTY, ' times')}, {cpu:.2f} by CPU")
    print(f"  Ansible tasks for each changed worker: {beside(most_tasks(changed.output), MOST_TASKS)}")


if __name__ == "__main__":
    main()
