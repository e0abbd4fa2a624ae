"""A cluster in a VPC with no gateway, that lives on a proxy. The scenario air-gapped has one on endpoints."""

import re

import pytest

from integration.cluster.stand_ins import balancers_and_volumes
from support.air_gap import (
    WORKERS,
    assert_nothing_left_the_vpc,
    assert_secret,
    island,
    names_asked_for,
    remove_endpoints,
    verdicts,
    written,
)
from support.lab import output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

PROXY_PASSWORD = "tunnel-word-7"


def test_machines_reach_aws_and_a_private_mirror_through_a_proxy_with_a_password(tmp_path):
    cluster = {
        "kubernetesVersion": "1.34.3",
        "assets": {"fileRepository": "https://private.example.com/k8s", "containerProxy": "registry.example.com"},
        "egressProxy": {"httpProxy": {"host": f"cluster:{PROXY_PASSWORD}@proxy.example.com", "port": 3128}},
    }
    with running_lab(tmp_path / "lab", written(tmp_path, island(cluster))) as lab:
        remove_endpoints(lab.client("ec2"), "sts", "ec2")
        output = lab.site("--diff")
        with balancers_and_volumes(lab):
            assert verdicts(output_of(lab.playbook("smoke"))) == ["passed"] * 5
        assert lab.sh(lab.instances(WORKERS)[0], "cat /var/tmp/mark") == "kept"
        assert "slipway-smoke" not in lab.kubectl("get", "namespaces")
        tunnels = set(re.findall(r"CONNECT (\S+):443", lab.run("logs", "egress-proxy", "--lines=100000")))
        aws = {f"{service}.eu-west-1.amazonaws.com" for service in ("sts", "ec2")}
        assert tunnels == {*aws, "private.example.com", "registry.example.com"}
        # The operator reads checksums from the mirror, and is inside the VPC.
        assert not names_asked_for(lab) & (tunnels - {"private.example.com"})
        assert_nothing_left_the_vpc(lab)
        assert_secret(lab, PROXY_PASSWORD, output)
