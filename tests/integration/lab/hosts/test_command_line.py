"""Starting and ending a lab, and what it says about bad input."""

import hashlib
import os
import signal
import ssl
import subprocess
import urllib.request
from pathlib import Path

import pytest
from slipway_lab.paths import Paths

from support.lab import REGION, REPOSITORY, Lab, eventually

EXAMPLE = (REPOSITORY / "examples/cluster.yaml").read_text()


@pytest.fixture
def own_lab(tmp_path):
    lab = Lab(tmp_path / "a lab")
    yield lab
    lab.run("down")


def processes_of(lab):
    """Return the processes whose command line names one of the lab's folders."""
    paths = Paths.of(lab.home)
    listing = subprocess.check_output(["ps", "-eww", "-o", "pid=,args="], text=True).splitlines()
    return {int(line.split()[0]): line for line in listing if str(paths.home) in line or str(paths.state) in line}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "No such file"),
        ("kind: [", "not valid YAML"),
        ("kind: InstanceGroup", "no document of kind Cluster"),
        (EXAMPLE.replace("1.34.3", "latest"), "spec.kubernetesVersion is 'latest'"),
    ],
)
def test_bad_manifest_is_reported_before_anything_is_made(own_lab, tmp_path, text, complaint):
    if text:
        (tmp_path / "cluster.yaml").write_text(text)
    done = own_lab.command("up", "--api-only", f"--manifest={tmp_path / 'cluster.yaml'}")
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "Traceback" not in done.stderr
    assert not own_lab.home.exists()


def test_down_leaves_a_folder_that_is_no_lab_alone(own_lab):
    own_lab.home.mkdir()
    (own_lab.home / "kubeconfig").write_text("precious")
    own_lab.run("down")
    assert (own_lab.home / "kubeconfig").read_text() == "precious"
    assert "No lab is running" in own_lab.command("status").stderr


@pytest.mark.hosts
def test_api_only_lab_serves_the_cloud_and_the_mirror_on_loopback(own_lab):
    own_lab.run("up", "--api-only")
    settings = own_lab.settings
    assert settings["slipway_cloud_only"]
    assert own_lab.client("s3").list_buckets()["Buckets"][0]["Name"] == "example-state"

    context = ssl.create_default_context(cafile=settings["slipway_mirror_ca_file"])
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    checksum = opener.open(f"{settings['slipway_file_mirror']}/release/v1.34.3/bin/linux/amd64/kubectl.sha256").read()
    script = '. "$0/env"; echo "$AWS_REGION"; command -v kubectl'
    region, kubectl = subprocess.check_output(["sh", "-c", script, own_lab.home], text=True).splitlines()
    assert region == REGION
    assert hashlib.sha256(Path(kubectl).read_bytes()).hexdigest() == checksum.decode()

    own_lab.run("up")
    assert own_lab.settings == settings
    assert processes_of(own_lab)
    own_lab.run("down")
    assert not processes_of(own_lab)
    assert not own_lab.home.exists()


@pytest.mark.hosts
@pytest.mark.skipif(os.geteuid() != 0, reason="the daemon is root's")
def test_down_after_a_crash_leaves_nothing_and_spares_other_labs(lab, own_lab):
    own_lab.run("up")
    state = Paths.of(own_lab.home).state
    cgroup = Path((state / "cgroup").read_text())
    os.kill(int((state / "session").read_text()), signal.SIGKILL)
    eventually(lambda: "No lab is running" in own_lab.command("status").stderr)
    assert processes_of(own_lab)
    own_lab.run("down")
    assert not processes_of(own_lab)
    assert not any(path.exists() for path in (state, cgroup, own_lab.home))
    assert lab.status()["error"] is None
