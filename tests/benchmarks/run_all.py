"""`make bench`: every script in this folder in turn, each beside its share of an hour. A failure stops no other."""

import subprocess
import sys
import time
from pathlib import Path

from support.releases import COMMITS

# On two idle cores. Each of the other scripts has SHORT.
MINUTES = {
    "fleet_roll": 21,
    "fleet_sizes": 9,
    "cluster_build": 6,
    "edge_modules": 4,
    "prover_against_packets": 3,
    "openstack_sizes": 3,
}
SHORT = 2
LAST_RELEASE = [*COMMITS.values()][-1][:7]
OPTIONS = {
    "cluster_build": [f"--beside={LAST_RELEASE}"],
    "edge_modules": ["--rounds=1"],
    "prover_against_packets": ["--trials=3", "--cluster=public-network", "--cluster=internal-classic"],
}


def main() -> None:
    here = Path(__file__)
    scripts = sorted(set(here.parent.glob("*.py")) - {here}, key=lambda each: (MINUTES.get(each.stem, SHORT), each))
    lines, failed, first_start = [], [], time.monotonic()
    for script in scripts:
        print(f"\n== {script.name}", flush=True)
        started = time.monotonic()
        if subprocess.call([sys.executable, script, *OPTIONS.get(script.stem, [])]):
            failed.append(script.name)
        lines.append(f"  {script.name:28}{(time.monotonic() - started) / 60:5.1f} of {MINUTES.get(script.stem, SHORT)}")
    print("\n== Minutes", *lines, f"  {'all':28}{(time.monotonic() - first_start) / 60:5.1f} of 60", sep="\n")
    if failed:
        raise SystemExit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
