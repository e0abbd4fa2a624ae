"""A cluster that has a host in the inventory, and whose machines start only once their config is pushed."""

import pytest

from support.lab import EXAMPLES, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]


def test_new_workers_get_their_config_together(tmp_path):
    inventory = tmp_path / "hosts.ini"
    inventory.write_text("[slipway_clusters]\ndemo\n")
    with running_lab(tmp_path / "lab", EXAMPLES / "cluster.yaml") as lab:
        output = lab.site("-i", str(inventory), slipway_delivery="push", slipway_timeout=600)
    assert "all 3 nodes are Ready" in output
    assert "TASK [slipway.cluster.control_plane :" in output and "TASK [slipway.cluster.worker :" not in output
