"""A cluster with none of the example's ways in. tests/migration has those through balancers."""

import json

import pytest

from support.aws_account import manifest
from support.lab import changed_counts, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]


def lab_for(folder, cluster):
    (folder / "cluster.yaml").write_text(manifest(cluster))
    return running_lab(folder / "lab", folder / "cluster.yaml")


def test_public_machines_with_no_dns_no_balancer_and_a_folder_store(tmp_path):
    store = tmp_path / "store"
    cluster = {"configBase": f"file://{store}", "sshAccess": ["198.51.100.0/24"], "topology": {"dns": {"type": "None"}}}
    with lab_for(tmp_path, cluster) as lab:
        lab.site()
        assert len(lab.ready_nodes()) == 2
        assert lab.client("route53").list_hosted_zones()["HostedZones"] == []
        assert json.loads((store / "slipway/etcd/main.json").read_text())["cluster_id"]
        assert {file.stat().st_mode & 0o777 for file in store.rglob("*") if file.is_file()} == {0o600}
        assert set(changed_counts(lab.site()).values()) == {0}
