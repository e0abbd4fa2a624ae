"""A cluster that an earlier release has built goes on under this one."""

import subprocess

import pytest
from cluster.machines import launch_from_template
from support.lab import REPOSITORY, changed_counts, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

COMMITS = {"0.1.0": "3ae1ee8ed92cd9a3e547c527d29892492d7fc86c"}


@pytest.mark.parametrize("release", COMMITS)
def test_its_store_keys_and_data_are_taken_up(tmp_path, release):
    archive = subprocess.run(["git", "archive", COMMITS[release]], cwd=REPOSITORY, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this clone has no history")
    (old := tmp_path / "old").mkdir()
    subprocess.run(["tar", "-x"], cwd=old, input=archive.stdout, check=True)
    with running_lab(tmp_path / "lab") as lab:
        output_of(lab.shell("sh", "-c", 'cd "$0" && ansible-playbook site.yml', str(old)))
        lab.kubectl("create", "configmap", "kept")
        kubeconfig, nodes = (lab.home / "kubeconfig").read_text(), lab.ready_nodes()

        lab.site()
        assert (lab.home / "kubeconfig").read_text() == kubeconfig and lab.ready_nodes() == nodes
        assert set(changed_counts(lab.site()).values()) == {0}
        output_of(lab.playbook("etcd_backup"))
        # This one boots the old nodeup, and meets the new controller.
        lab.await_ready(launch_from_template(lab, "1")["InstanceId"])
        lab.await_ready(lab.replace("control-plane-a", *lab.instances("control-plane-a")))
        assert lab.kubectl("get", "configmap", "kept", "--output=name") == "configmap/kept"
