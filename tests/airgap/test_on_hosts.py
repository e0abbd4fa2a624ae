"""Two clusters in a VPC with no gateway: one lives on endpoints and a mirror, the other on a proxy."""

import re

import pytest
from slipway_lab.site import PRIVATE_LOGIN
from support.lab import output_of, running_lab

from airgap.island import MEMBER, WORKERS, as_plain, island, names_asked_for, remove_endpoints, sent_user_data, written
from airgap.stand_ins import balancers_and_volumes

pytestmark = pytest.mark.hosts

PROXY_PASSWORD = "tunnel-word-7"
NO_PYTHON = "rm /usr/bin/python3*"
OLD_SYSTEMD = """
printf '#!/bin/sh\\n[ "$1" = --version ] && exec echo systemd 245\\nexec /bin/systemctl "$@"' >/usr/local/sbin/systemctl
chmod +x /usr/local/sbin/systemctl
"""
NO_PACKAGE_MANAGER = "rm -r /etc/apt /usr/bin/apt* /usr/bin/dpkg*"
READ_ONLY_USR = "mount --bind -o ro /usr /usr"


def image_with(*changes: str) -> dict:
    """cloud-init runs scripts by name, and so this one before nodeup's."""
    script = "\n".join(["#!/bin/sh", "set -e", *changes, ""])
    return {"additionalUserData": [{"name": "00-image.sh", "type": "text/x-shellscript", "content": script}]}


def verdicts(report):
    return re.findall(r"^(passed|skipped|failed) +[\w -]+:", report, re.MULTILINE)


def assert_nothing_left_the_vpc(lab):
    assert lab.status()["no_route_packets"] == 0
    assert "sts.amazonaws.com" not in names_asked_for(lab)
    assert not [call for call in lab.control("GET", "calls") if call["host"].startswith("sts.amazonaws.com")]


def assert_secret(lab, password, *outputs):
    output_of(lab.playbook("plan", slipway_plan_file=lab.home / "work/plan.json"))
    public = [*outputs, (lab.home / "work/plan.json").read_text(), *map(as_plain, sent_user_data(lab.client("ec2")))]
    for host in lab.status()["hosts"]:
        public.append(lab.sh(host, "journalctl --output=cat; systemctl show '*.service'; cat /proc/*/cmdline || true"))
        search = f"grep -rlsF '{password}' /etc /opt/kops/conf /opt/kops/launcher /var/lib/slipway/*.json || true"
        assert lab.run("exec", host, "runuser", "-u", "nobody", "--", "sh", "-c", search) == ""
    assert not [text for text in public if password in text]


def test_machines_with_no_python_come_up_from_endpoints_and_a_private_registry(tmp_path):
    hook = {"name": "mark", "execContainer": {"image": "busybox:1.36", "command": ["touch", "/rootfs/run/marked"]}}
    assets = {"fileRepository": "https://files.example.com/k8s", "containerProxy": "private.example.com"}
    groups = {
        MEMBER: {**image_with(NO_PYTHON, OLD_SYSTEMD), "hooks": [hook]},
        WORKERS: image_with(NO_PYTHON, NO_PACKAGE_MANAGER, READ_ONLY_USR),
    }
    with running_lab(tmp_path / "lab", written(tmp_path, island({"assets": assets}, **groups))) as lab:
        output = lab.site("--diff")
        (member,), (worker,) = lab.instances(MEMBER), lab.instances(WORKERS)
        assert lab.ready_nodes() == {member, worker}
        assert "/opt/kops/python/bin/python3" in lab.sh(member, "ls /run/marked; pgrep -af 'nodeup controller'")
        assert lab.sh(member, "stat -c %a /run/kops-controller") == "700"
        assert "/opt/bin/kubelet" in lab.sh(worker, "pgrep -a kubelet")
        assert all(len(data) <= 16384 for data in sent_user_data(lab.client("ec2")))

        assert verdicts(output_of(lab.playbook("smoke"))) == ["passed"] * 3 + ["skipped"] * 2
        assert "sts.eu-west-1.amazonaws.com" in names_asked_for(lab)
        assert_nothing_left_the_vpc(lab)
        assert_secret(lab, PRIVATE_LOGIN.rpartition(":")[2], output)


@pytest.mark.long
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
