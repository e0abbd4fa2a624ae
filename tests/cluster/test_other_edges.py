"""Clusters of one member and one worker, each with another way in."""

import json

import pytest
from cloud_fields.harness import NAME, PRIVATE_SUBNETS, manifest
from support.lab import changed_counts, execute, running_lab

pytestmark = pytest.mark.hosts

CERTIFICATE = "arn:aws:acm:eu-west-1:123456789012:certificate/11111111-2222-3333-4444-555555555555"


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


def test_private_machines_with_no_ssh_join_through_a_classic_balancer_that_has_a_certificate(tmp_path):
    balancer = {"class": "Classic", "type": "Public", "sslCertificate": CERTIFICATE, "useForInternalApi": True}
    cluster = {"subnets": PRIVATE_SUBNETS, "api": {"loadBalancer": balancer}, "topology": {"dns": {"type": "Private"}}}
    with lab_for(tmp_path, cluster) as lab:
        done = lab.playbook("site", slipway_bootstrap_route="load_balancer")
        assert done.returncode == 0, done.stdout[-4000:]
        assert "It comes up from user-data alone" in " ".join(done.stderr.split())
        assert len(lab.ready_nodes()) == 2
        assert f"https://api.{NAME}:8443" in lab.kubectl("config", "view")
        token = lab.kubectl("create", "token", "default")
        call = ["curl", "-sk", "--proxy", lab.settings["slipway_proxy"], "-H", f"Authorization: Bearer {token}"]
        assert "gitVersion" in execute([*call, f"https://api.{NAME}/version"]).stdout
