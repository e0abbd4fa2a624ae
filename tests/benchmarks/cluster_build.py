"""The example cluster: from an empty lab to validated, a run that changes nothing, and one that changes workers."""

import re
import statistics
import tempfile
import time
from pathlib import Path

from support.lab import Lab, changed_counts, execute, output_of, playbook_line

ROUNDS = 3


def timed_site(lab: Lab, **variables: object) -> tuple[float, str]:
    started = time.monotonic()
    output = output_of(execute(playbook_line("site", **variables), {"SLIPWAY_LAB_DIR": str(lab.home)}))
    return time.monotonic() - started, output


def one_round() -> tuple[float, float, float, int]:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        try:
            (first, built), (second, again) = timed_site(lab), timed_site(lab)
            if "nodes are Ready" not in built or any(changed_counts(again).values()):
                raise SystemExit(f"The cluster was not validated, or the second run changed it:\n{built}\n{again}")
            third, changed = timed_site(lab, slipway_set={"spec.kubelet.maxPods": 77})
            recaps = re.findall(r"^i-\w+ +: ok=(\d+).* skipped=(\d+)", changed, re.MULTILINE)
            return first, second, third, max(int(ok) + int(skipped) for ok, skipped in recaps)
        finally:
            lab.run("down")


def main() -> None:
    first, second, third, tasks = zip(*(one_round() for _ in range(ROUNDS)), strict=True)
    print(f"The example cluster, downloads cached: median (range) of {ROUNDS} rounds")
    for title, times, target in (("empty lab to validated cluster", first, 120), ("run with no change", second, 20)):
        print(f"  {title:32}{statistics.median(times):5.1f} s ({min(times):.1f}-{max(times):.1f}); target {target} s")
    print(f"  {'a change of both workers':32}{statistics.median(third):5.1f} s ({min(third):.1f}-{max(third):.1f})")
    print(f"  {'Ansible tasks for each worker':32}{max(tasks):5}; target at most 12")


if __name__ == "__main__":
    main()
