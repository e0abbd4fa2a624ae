import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from integration.lab.hosts.harness import Host, Vpc
from support.lab import Lab, running_lab


@pytest.fixture(scope="package")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    with running_lab(tmp_path_factory.mktemp("lab"), None, "--delay=0.5") as lab:
        yield lab


@pytest.fixture(scope="package")
def vpc(lab: Lab) -> Vpc:
    return Vpc(lab)


@pytest.fixture(scope="package")
def hosts(lab: Lab, vpc: Vpc) -> list[Host]:
    iam = lab.client("iam")
    trust = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    iam.create_role(
        RoleName="worker", AssumeRolePolicyDocument=json.dumps({"Version": "2012-10-17", "Statement": [trust]})
    )
    iam.create_instance_profile(InstanceProfileName="worker")
    iam.add_role_to_instance_profile(InstanceProfileName="worker", RoleName="worker")
    hosts = [
        vpc.launch("public-a", vpc.bastions),
        vpc.launch("private-b", vpc.workers),
        vpc.launch("private-a", vpc.workers, IamInstanceProfile={"Name": "worker"}),
    ]
    for host in hosts:
        host.await_user_data()
    return hosts


@pytest.fixture
def bastion(hosts: list[Host]) -> Host:
    return hosts[0]


@pytest.fixture
def worker_a(hosts: list[Host]) -> Host:
    return hosts[2]


@pytest.fixture
def worker_b(hosts: list[Host]) -> Host:
    return hosts[1]


@pytest.fixture
def undo() -> Iterator[Callable[..., object]]:
    """Takes a call to make when the test ends, as the hosts are shared."""
    with ExitStack() as stack:
        yield stack.callback
