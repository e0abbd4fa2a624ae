"""A scenario's tests run in order, on the cluster that Molecule has converged."""

import os
from pathlib import Path

import pytest

from support.lab import Lab


@pytest.fixture(scope="session")
def lab():
    lab = Lab(Path(os.environ["SLIPWAY_LAB_DIR"]))
    assert lab.status()["hosts"]
    return lab
