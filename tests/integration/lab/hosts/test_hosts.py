"""An instance is a Linux host that behaves as one on EC2 does."""

import gzip
import json
import subprocess
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import pytest

from support.lab import REGION, eventually

pytestmark = pytest.mark.hosts

METADATA = """
base=$AWS_EC2_METADATA_SERVICE_ENDPOINT/latest
token=$(curl -sf -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' $base/api/token)
get() { curl -sf -H "X-aws-ec2-metadata-token: $token" $base/$1; }
"""
SANDBOXED = "systemd-run -qP --wait -p DynamicUser=yes -p ProtectSystem=strict -p LoadCredential=name:/etc/hostname"


def test_host_boots_cleanly_and_without_the_machines_root(lab, worker_a):
    assert worker_a.sh("systemctl is-system-running --wait || systemctl --failed") == "running"
    assert worker_a.sh("cat /proc/self/uid_map").split()[1] != "0"
    assert worker_a.sh("hostname") == "ip-" + worker_a.address.replace(".", "-")
    assert "Started" in worker_a.sh("journalctl -u greet8000")
    assert worker_a.sh(f"{SANDBOXED} sh -c 'cat $$CREDENTIALS_DIRECTORY/name'") == worker_a.name


def test_ssh_works_with_the_host_key_from_the_console(lab, vpc, bastion, undo, tmp_path):
    undo(vpc.allow(vpc.bastions, 22, "198.51.100.0/24"))
    end = "-----END SSH HOST KEY KEYS-----"
    console = eventually(
        lambda: end in (text := vpc.ec2.get_console_output(InstanceId=bastion.id).get("Output", "")) and text
    )
    key = console.partition("-----BEGIN SSH HOST KEY KEYS-----")[2].partition(end)[0].strip()
    (tmp_path / "known").write_text(f"{bastion.public} {key}\n")
    lab.status()
    options = {
        "UserKnownHostsFile": tmp_path / "known",
        "StrictHostKeyChecking": "yes",
        "BatchMode": "yes",
        "IdentityFile": lab.settings["slipway_ssh_private_key_file"],
        "ProxyCommand": lab.settings["slipway_ssh_proxy_command"],
    }
    ssh = ["ssh", "-F/dev/null", *(f"-o{name}={value}" for name, value in options.items())]
    for user in ("ubuntu", "admin", "ec2-user"):
        line = [*ssh, f"{user}@{bastion.public}", "sudo sh -c 'id -u; echo $AWS_EC2_METADATA_SERVICE_ENDPOINT'"]
        assert subprocess.check_output(line, text=True).split() == ["0", "http://127.0.0.1:1338"]


def test_metadata_needs_a_token_and_describes_the_instance(worker_a, bastion):
    assert worker_a.sh(METADATA + "curl -so /dev/null -w '%{http_code}' $base/meta-data/instance-id") == "401"
    identity = json.loads(worker_a.sh(METADATA + "get dynamic/instance-identity/document"))
    assert (identity["instanceId"], identity["availabilityZone"]) == (worker_a.id, f"{REGION}a")
    assert not worker_a.succeeds(METADATA + "get meta-data/public-ipv4")
    assert bastion.sh(METADATA + "get meta-data/public-ipv4") == bastion.public
    assert not bastion.succeeds(METADATA + "get meta-data/iam/security-credentials/")


def test_instance_credentials_are_good_at_the_regional_sts_name(worker_a):
    role = worker_a.sh(METADATA + "get meta-data/iam/security-credentials/")
    keys = json.loads(worker_a.sh(METADATA + f"get meta-data/iam/security-credentials/{role}"))
    answer = worker_a.sh(
        f"curl -sS --aws-sigv4 aws:amz:{REGION}:sts -u '{keys['AccessKeyId']}:{keys['SecretAccessKey']}'"
        f" -H 'X-Amz-Security-Token: {keys['Token']}' -d 'Action=GetCallerIdentity&Version=2011-06-15'"
        f" https://sts.{REGION}.amazonaws.com/"
    )
    assert f"assumed-role/worker/{worker_a.id}" in answer
    assert not worker_a.succeeds(f"curl -sf https://sts.{REGION}.amazonaws.com/_lab/ready")


def test_containerd_from_the_mirror_runs_images_from_the_registry(lab, worker_a):
    versions = lab.settings["slipway_versions"]
    containerd, runc, coredns = versions["containerd"], versions["runc"], versions["coredns"]
    output = worker_a.sh(f"""
        cd /usr/local; mirror={lab.settings["slipway_file_mirror"]}
        bundle=containerd-{containerd}-linux-amd64.tar.gz
        curl -fsSO "$mirror/containerd/containerd/releases/download/v{containerd}/$bundle{{,.sha256sum}}"
        curl -fsSO "$mirror/opencontainers/runc/releases/download/v{runc}/runc.{{amd64,sha256sum}}"
        sha256sum --quiet -c $bundle.sha256sum runc.sha256sum
        tar -xf $bundle; install runc.amd64 bin/runc
        systemd-run -q -p Type=notify containerd
        run() {{ ctr image pull $1 >/dev/null; ctr run --rm --cpu-shares 0 --read-only "$@"; }}
        run docker.io/library/busybox:1.36 one echo from busybox
        run registry.lab.test/coredns/coredns:v{coredns} two /coredns -version
    """)
    assert output.splitlines()[:2] == ["from busybox", f"CoreDNS-{coredns}"]


def test_disk_outlives_a_stop_and_volume_outlives_the_instance(lab, vpc, worker_a):
    user_data = MIMEMultipart(_subparts=[MIMEText("#!/bin/sh\necho ran >>/root/runs\n", "x-shellscript")])
    host = vpc.launch("private-a", vpc.workers, UserData=gzip.compress(user_data.as_bytes()))
    volume = vpc.ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1)["VolumeId"]
    folder = f"/mnt/master-{volume}"
    host.await_user_data()
    vpc.ec2.attach_volume(VolumeId=volume, InstanceId=host.id, Device="/dev/xvdu")
    eventually(lambda: host.succeeds(f"mountpoint {folder}; echo kept >{folder}/file"))

    vpc.ec2.stop_instances(InstanceIds=[host.id])
    vpc.await_state(host.id, "stopped")
    assert host.id not in lab.status()["hosts"]
    vpc.ec2.start_instances(InstanceIds=[host.id])
    host.await_user_data()
    assert host.sh(f"cat /root/runs {folder}/file").split() == ["ran", "kept"]

    for reboot in (
        lambda: host.succeeds("systemctl reboot -f"),
        lambda: vpc.ec2.reboot_instances(InstanceIds=[host.id]),
    ):
        host.sh("touch /run/before")
        reboot()
        eventually(lambda: host.succeeds(f"test ! -e /run/before; test -e /run/systemd/private; cat {folder}/file"))

    vpc.ec2.terminate_instances(InstanceIds=[host.id])
    vpc.await_state(host.id, "terminated")
    eventually(lambda: vpc.ec2.describe_volumes(VolumeIds=[volume])["Volumes"][0]["State"] == "available")
    vpc.ec2.attach_volume(VolumeId=volume, InstanceId=worker_a.id, Device="/dev/xvdu")
    eventually(lambda: worker_a.succeeds(f"grep kept {folder}/file"))
    vpc.ec2.detach_volume(VolumeId=volume)
    eventually(lambda: worker_a.succeeds(f"test ! -e {folder}"))
