from collections.abc import Iterator
from pathlib import Path

import pytest
from slipway_lab.cloud.testing import RunningCloud, running_cloud

from integration.lab.aws.support import Network

CERTIFICATE = "arn:aws:acm:eu-west-1:111122223333:certificate/api"


@pytest.fixture(scope="package")
def instant_server() -> Iterator[RunningCloud]:
    with running_cloud() as server:
        yield server


@pytest.fixture(scope="package")
def slow_server() -> Iterator[RunningCloud]:
    """Nothing in it finishes until a test calls `advance`."""
    with running_cloud(delay=3600) as server:
        yield server


def _emptied(server: RunningCloud) -> Iterator[RunningCloud]:
    server.reset()
    yield server
    assert [call for call in server.calls() if call["status"] == 500] == []


@pytest.fixture
def cloud(instant_server: RunningCloud) -> Iterator[RunningCloud]:
    yield from _emptied(instant_server)


@pytest.fixture
def slow_cloud(slow_server: RunningCloud) -> Iterator[RunningCloud]:
    yield from _emptied(slow_server)


@pytest.fixture
def net(cloud: RunningCloud) -> Network:
    return Network(cloud)


@pytest.fixture
def slow_net(slow_cloud: RunningCloud) -> Network:
    return Network(slow_cloud)


@pytest.fixture
def certificate(cloud: RunningCloud, tmp_path: Path) -> str:
    manifest = tmp_path / "cluster.yaml"
    manifest.write_text(
        "{kind: Cluster, metadata: {name: a.k8s.local}, spec: {subnets: [{zone: eu-west-1a}],"
        f" api: {{loadBalancer: {{sslCertificate: '{CERTIFICATE}'}}}}}}}}"
    )
    cloud.prepare(manifest)
    return CERTIFICATE
