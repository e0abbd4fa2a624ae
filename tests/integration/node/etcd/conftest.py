import os
import tarfile
from pathlib import Path

import pytest
from slipway_lab.assets import mirror

from integration.node.etcd.loopback import Members


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Return the folder of a real etcd: the lab's, or the one that ETCD_PROGRAMS names."""
    if given := os.environ.get("ETCD_PROGRAMS"):
        return Path(given)
    folder = tmp_path_factory.mktemp("etcd")
    for archive in mirror.root().glob(f"etcd-io/etcd/releases/download/v{mirror.ETCD_VERSION}/*.tar.gz"):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        return next(folder.iterdir())
    pytest.skip("`make setup` has not mirrored etcd")


@pytest.fixture
def members(programs, tmp_path):
    with Members(programs, tmp_path) as started:
        yield started
