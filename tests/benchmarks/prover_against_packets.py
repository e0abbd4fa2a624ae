"""The doctor's verdicts against real connections, over seeded random changes to four running clusters."""

import argparse
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import yaml

from support.lab import EXAMPLES, running_lab
from support.packets.comparison import Comparison, Trial, tally
from support.packets.doctor import plan_file

# The example cluster with each of these API balancers, which the workers use too; and the handshake's route.
CLUSTERS = {
    "public-network": ("Public", "Network", "direct"),
    "internal-network": ("Internal", "Network", "load_balancer"),
    "public-classic": ("Public", "Classic", "load_balancer"),
    "internal-classic": ("Internal", "Classic", "direct"),
}
MOST_UNKNOWN = 0.05


def compare(name: str, seeds: range) -> list[Trial]:
    scheme, kind, route = CLUSTERS[name]
    cluster, *groups = yaml.safe_load_all((EXAMPLES / "cluster.yaml").read_text())
    cluster["spec"]["api"]["loadBalancer"] = {"type": scheme, "class": kind, "useForInternalApi": True}
    trials = []
    with tempfile.TemporaryDirectory() as folder:
        (manifest := Path(folder, "cluster.yaml")).write_text(yaml.safe_dump_all([cluster, *groups]))
        with running_lab(Path(folder, "lab"), manifest, "--delay=0.6") as lab:
            lab.site(slipway_bootstrap_route=route)
            for trial in Comparison(lab, partial(plan_file, lab, slipway_bootstrap_route=route)).trials(seeds):
                trials.append(trial)
                for disagreement in trial.disagreements:
                    print(f"{name}, seed {trial.seed}, {disagreement}", flush=True)
    if trials[0].harmful or trials[-1].harmful:
        raise SystemExit(f"{name} was not healthy before the changes, or after them.")
    return trials[1:-1]


def summary(title: str, trials: list[Trial]) -> str:
    said = tally(trials)
    return (
        f"  {title:17}{len(trials):4} trials of {sum(len(trial.changes) for trial in trials):3} changes, "
        f"{sum(trial.harmful for trial in trials):3} harmful: {said['pass']:4} pass, {said['fail']:3} fail, "
        f"{said['unknown']:3} unknown ({said['unknown'] / said.total():.1%}); "
        f"{sum(len(trial.disagreements) for trial in trials)} disagree; "
        f"{sum(trial.looked_twice for trial in trials)} trials were measured twice"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=50, help="on each cluster (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the first; each trial takes the next")
    parser.add_argument("--cluster", choices=CLUSTERS, action="append", help="default: all")
    options, trials = parser.parse_args(), []
    print("The doctor's verdicts against real connections", flush=True)
    for number, name in enumerate(options.cluster or CLUSTERS):
        first = options.seed + number * options.trials
        own = compare(name, range(first, first + options.trials))
        print(summary(name, own), flush=True)
        trials += own
    unknown = Counter(name for trial in trials for name, (said, _) in trial.verdicts.items() if said == "unknown")
    print(summary("all", trials))
    print("  unknown: " + ", ".join(f"{name} x{count}" for name, count in unknown.most_common()))
    if any(trial.disagreements for trial in trials) or unknown.total() >= MOST_UNKNOWN * tally(trials).total():
        raise SystemExit(f"Every verdict must agree, and fewer than {MOST_UNKNOWN:.0%} be unknown.")


if __name__ == "__main__":
    main()
