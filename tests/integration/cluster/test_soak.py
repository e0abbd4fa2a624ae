"""The whole soak. SOAK_SEED and SOAK_STEPS choose another."""

import os

import pytest

from integration.cluster.cluster import running_cluster
from integration.cluster.soak import LONGEST_API_GAP, Soak
from support.clients import long_gaps

pytestmark = [pytest.mark.hosts, pytest.mark.long]


def test_a_cluster_survives_random_changes_faults_and_slips(tmp_path):
    with running_cluster(tmp_path) as cluster:
        soak = Soak(cluster, int(os.environ.get("SOAK_SEED", 1)))
        seen = soak.run(soak.draw(int(os.environ.get("SOAK_STEPS", 60))))
    # No step takes the quorum.
    assert long_gaps(seen.api)[0][0] <= LONGEST_API_GAP
