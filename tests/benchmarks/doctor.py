"""doctor.yml on a cluster of 1,000 instances in the lab's cloud API, without host probes: time and API calls."""

import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.lab import EXAMPLES, Lab, eventually, output_of

INSTANCES, ROUNDS = 1000, 5
TARGET_SECONDS, TARGET_CALLS = 10, 40


def build(lab: Lab) -> None:
    lab.run("up", "--api-only", "--delay=0", f"--manifest={EXAMPLES / 'three-members.yaml'}")
    lab.site()
    scaling = lab.client("autoscaling")

    def running() -> int:
        return sum(len(each["Instances"]) for each in scaling.describe_auto_scaling_groups()["AutoScalingGroups"])

    workers = INSTANCES - running() + len(lab.instances("nodes"))
    scaling.update_auto_scaling_group(AutoScalingGroupName="nodes.demo.example.com", MinSize=workers, MaxSize=workers)
    eventually(lambda: running() == INSTANCES, 600)


def one_round(lab: Lab) -> tuple[float, list[str]]:
    lab.control("DELETE", "calls")
    started = time.monotonic()
    output_of(lab.playbook("doctor", slipway_probe_hosts=False))
    return time.monotonic() - started, [f"{call['service']}:{call['action']}" for call in lab.control("GET", "calls")]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        try:
            build(lab)
            times, calls = zip(*(one_round(lab) for _ in range(ROUNDS)), strict=True)
        finally:
            lab.run("down")
    most = max(calls, key=len)
    print(f"doctor.yml on {INSTANCES} instances, three members and a bastion: median (range) of {ROUNDS} rounds")
    print(
        f"  time      {statistics.median(times):5.1f} s ({min(times):.1f}-{max(times):.1f}); target {TARGET_SECONDS} s"
    )
    print(f"  API calls {len(most):5}; target {TARGET_CALLS}")
    print("  repeated: " + ", ".join(f"{name} x{count}" for name, count in Counter(most).most_common() if count > 1))


if __name__ == "__main__":
    main()
