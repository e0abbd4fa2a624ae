"""What really happens to each flow: connections from every host of its source, to every address of its name."""

import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from support.lab import REGION, REPOSITORY, Lab, clean_environment
from support.packets.cloud import Cloud, Json

OPERATOR, STRANGER = "198.51.100.10", "192.0.2.10"
INTERNET = "internet"
AGENT = Path(__file__).with_name("agent.py").read_text()


class Call(NamedTuple):
    flow: str
    caller: str
    host: str
    port: int
    speak: str = "tcp"
    source: str = "0.0.0.0"


class Outcome(NamedTuple):
    call: Call
    address: str
    result: str

    @property
    def arrived(self) -> bool:
        return self.result.startswith("answer") or (self.call.speak == "tcp" and self.result in ("open", "closed"))


def wanted_calls(cloud: Cloud, bucket: str) -> Iterator[Call]:
    members, workers, bastions = map(cloud.of, ("member", "node", "bastion"))
    yield Call("operator-to-api", INTERNET, f"api.{cloud.name}", 443, "tls", OPERATOR)
    yield Call("operator-to-bastion", INTERNET, _bastion_name(cloud), 22, "ssh", OPERATOR)
    for title, hosts in (("members", members), ("workers", workers)):
        for host in hosts:
            yield Call(f"{title}-to-assets", host.id, "mirror.lab.test", 443)
            yield from (Call(f"ssh-to-{title}", bastion.id, host.address, 22) for bastion in bastions)
    for worker in workers:
        yield Call("worker-to-api", worker.id, f"api.internal.{cloud.name}", 443, "tls")
        yield Call("worker-to-controller", worker.id, f"kops-controller.internal.{cloud.name}", 3988, "tls")
        yield from (Call("pod-to-api", worker.id, member.address, 443) for member in members)
        yield from (Call("api-to-kubelet", member.id, worker.address, 10250) for member in members)
    for member in members:
        yield Call("member-to-api", member.id, f"api.internal.{cloud.name}", 443, "tls")
        for flow, service in (("sts", "sts"), ("ec2", "ec2"), ("store", f"{bucket}.s3")):
            yield Call(f"members-to-{flow}", member.id, f"{service}.{REGION}.amazonaws.com", 443)


def _bastion_name(cloud: Cloud) -> str:
    balancers = cloud.elbv2.describe_load_balancers()["LoadBalancers"]
    return next(each["DNSName"] for each in balancers if each["LoadBalancerName"].startswith("bastion"))


def forbidden_calls(cloud: Cloud, flow: Json) -> Iterator[Call]:
    """Try a flow that must be refused: from the workers to the members, or from outside to every public address."""
    doors = [each for each in cloud.listed("network_interfaces", "NetworkInterfaces") if each.get("Association")]
    for port in (port for low, high in flow["port_ranges"] for port in range(low, high + 1)):
        if flow["source"] == "node":
            pairs = [(worker, member) for worker in cloud.of("node") for member in cloud.of("member")]
            yield from (Call(flow["name"], worker.id, member.address, port) for worker, member in pairs)
            continue
        for door in (each for each in doors if each["InterfaceType"] != "nat_gateway"):
            speak = "tcp" if not door["Description"].startswith("ELB") else "ssh" if port == 22 else "tls"
            yield Call(flow["name"], INTERNET, door["Association"]["PublicIp"], port, speak, STRANGER)


class Callers(ExitStack):
    """An agent in each host, and one in the lab's internet."""

    def __init__(self, lab: Lab, cloud: Cloud) -> None:
        super().__init__()
        self._agents = {name: self._start(lab, name) for name in (INTERNET, *(host.id for host in cloud.hosts))}

    def _start(self, lab: Lab, name: str) -> subprocess.Popen[str]:
        command = [sys.executable, "extensions/lab/lab.py", "exec", f"--dir={lab.home}", name, "python3", "-c", AGENT]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return self.enter_context(
            subprocess.Popen(command, cwd=REPOSITORY, env=clean_environment(), text=True, **pipes)
        )

    def make(self, calls: list[Call], seconds: float) -> list[Outcome]:
        def ask(name: str) -> list[Outcome]:
            own, agent = [call for call in calls if call.caller == name], self._agents[name]
            print(json.dumps({"calls": [call._asdict() for call in own], "seconds": seconds}), file=agent.stdin)
            agent.stdin.flush()
            answers = zip(own, json.loads(agent.stdout.readline()), strict=True)
            return [Outcome(call, *attempt) for call, attempts in answers for attempt in attempts]

        with ThreadPoolExecutor(len(self._agents)) as pool:
            return [outcome for outcomes in pool.map(ask, self._agents) for outcome in outcomes]
