"""How the three AWS modules and `reachability` scale, and how the former compare with amazon.aws and community.aws.

Every figure is of a whole `ansible-playbook` run against a cloud API on loopback.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "extensions/lab"))

from slipway_lab.cloud.testing import RunningCloud, running_cloud  # noqa: E402

Json = dict[str, Any]

BASELINE = ROOT.parent / "shared/baseline/bench.py"
PEER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "slipway/edge-peer"
PEER_PACKAGES = ("ansible==12.3.0", "boto3")
TOOLS = Path(sys.executable).parent
RULES_PER_GROUP = 50


class Figures(NamedTuple):
    wall: float
    cpu: float
    calls: int


def records_task(cloud: RunningCloud, count: int) -> Json:
    zone = cloud.client("route53").create_hosted_zone(Name="example.com", CallerReference="benchmark")["HostedZone"]
    records = [{"name": f"host{number}.example.com", "type": "A", "values": "192.0.2.1"} for number in range(count)]
    return {"slipway.cluster.route53_records": {"zone_id": zone["Id"], "records": records}}


def rules_task(cloud: RunningCloud, count: int) -> Json:
    vpc_id = cloud.client("ec2").create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    rules = [{"ports": [1000 + number], "peers": [f"10.0.{number}.0/24"]} for number in range(RULES_PER_GROUP)]
    groups = [{"name": f"group{number}", "ingress": rules} for number in range(count)]
    return {"slipway.cluster.security_group_rules": {"vpc_id": vpc_id, "groups": groups, "purge": "all"}}


def reachability_task(cloud: RunningCloud, count: int) -> Json:
    """A subnet stands for each machine in it."""
    ec2 = cloud.client("ec2")
    vpc_id = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc_id, CidrBlock="10.0.0.0/20")["Subnet"]["SubnetId"]
    image = ec2.register_image(Name="image", RootDeviceName="/dev/xvda")["ImageId"]
    instances = ec2.run_instances(ImageId=image, MinCount=count, MaxCount=count, SubnetId=subnet)["Instances"]
    path = {"source": {"subnet": subnet}, "destination": {"instance": instances[0]["InstanceId"]}, "port": 443}
    return {"slipway.cluster.reachability": {"paths": [path]}}


def cpu_of_children() -> float:
    """The cloud API is still running, and so is not counted."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(cloud: RunningCloud, playbook: Path, changed: int) -> Figures:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment = inherited | cloud.environment | {"ANSIBLE_PIPELINING": "true"}
    cloud.clear_calls()
    cpu, start = cpu_of_children(), time.perf_counter()
    command = [TOOLS / "ansible-playbook", playbook]
    run = subprocess.run(command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    wall = time.perf_counter() - start
    if run.returncode or f"changed={changed}" not in run.stdout:
        sys.exit(f"The playbook did not end with changed={changed}:\n{run.stdout[-2000:]}{run.stderr[-2000:]}")
    return Figures(wall, cpu_of_children() - cpu, len(cloud.calls()))


def report_growth(
    cloud: RunningCloud, what: str, size: int, task_for: Callable[[RunningCloud, int], Json], *, writes: bool = True
) -> None:
    figures: dict[str, list[Figures]] = {"first": [], "re-run": []}
    for count in (size, 10 * size):
        cloud.reset()
        with tempfile.TemporaryDirectory() as folder:
            playbook = Path(folder, "play.json")
            play = {"hosts": "localhost", "gather_facts": False, "tasks": [task_for(cloud, count)]}
            playbook.write_text(json.dumps([play]))
            for run, changed in (("first", int(writes)), ("re-run", 0)):
                wall, cpu, calls = found = measure(cloud, playbook, changed)
                figures[run].append(found)
                print(f"{f'{count:,} {what}':28}{run:8}{wall:8.1f}{cpu:8.1f}{calls:8}", flush=True)
    for run, (small, large) in figures.items():
        factors = [after / before for before, after in zip(small, large, strict=True)]
        growth = "".join(f"{factor:7.1f}x" for factor in factors)
        # Wall time includes the cloud API's own, which is not what is being judged.
        linear = large.cpu <= 10 * small.cpu and large.calls <= 10 * small.calls
        print(f"{'  growth':28}{run:8}{growth}  {verdict(linear, 'at most 10x the CPU and calls')}")


def report_comparison(rounds: int) -> None:
    if not BASELINE.is_file():
        print(f"The comparison with amazon.aws and community.aws is skipped: there is no {BASELINE}.")
        return
    if not (PEER / "bin/ansible-community").exists():
        print(f"Installing {' and '.join(PEER_PACKAGES)} into {PEER}", flush=True)
        venv.create(PEER, with_pip=True)
        subprocess.run([PEER / "bin/pip", "install", "--quiet", *PEER_PACKAGES], check=True)
    print(f"A cluster's edge, median of {rounds}; a round takes about a minute", flush=True)
    ours = Path(__file__).with_name("edge.yml")
    command = [sys.executable, BASELINE, "--peer-bin", PEER / "bin", "--ours", ours, "--repeat", str(rounds)]
    environment = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit("The comparison failed, or the contenders left different end states.")
    contenders = json.loads(run.stdout.splitlines()[-1])["contenders"]
    for phase, label in (("first", "first"), ("rerun", "re-run")):
        floor, stock, slipway = (contenders[name][phase] for name in ("floor", "collections", "ours"))
        for name, found in (("plain boto3", floor), ("amazon.aws, community.aws", stock), ("slipway.cluster", slipway)):
            print(f"{name:28}{label:8}{found['wall_s']:8.1f}{found['cpu_s']:8.1f}{found['calls']:8.0f}")
        cpu, calls = slipway["cpu_s"] / stock["cpu_s"], slipway["calls"] / floor["calls"]
        print(f"  {cpu:.2f} of the collections' CPU  {verdict(cpu <= 1 / 5, 'at most 1/5')}")
        print(f"  {calls:.2f} times plain boto3's calls  {verdict(calls <= 2, 'at most 2')}")


def verdict(met: bool, target: str) -> str:
    return f"(target {target}: {'met' if met else 'MISSED'})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="rounds of the comparison; 0 skips it")
    rounds = parser.parse_args().rounds
    print(f"{'workload':28}{'run':8}{'wall s':>8}{'CPU s':>8}{'calls':>8}")
    with running_cloud(delay=0) as cloud:
        report_growth(cloud, "records", 1000, records_task)
        report_growth(cloud, f"groups of {RULES_PER_GROUP} rules", 50, rules_task)
        report_growth(cloud, "machines, one path", 100, reachability_task, writes=False)
    if rounds > 0:
        report_comparison(rounds)


if __name__ == "__main__":
    main()
