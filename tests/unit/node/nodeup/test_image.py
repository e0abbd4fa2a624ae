"""Images that lack Python or a package manager."""

import shutil
import subprocess

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.packages import ensure_packages
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.status import FatalError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.boot.start_scripts import fetch_script
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.interpreter import interpreter_of
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply.checksums import fetch_checksums

from integration.operations.assets.test_assets import files_in
from support.mirror import checksum_mirror, serving
from support.planning import WORKERS, example_with
from unit.node.nodeup.test_nodeup import Machine

FOCAL = {WORKERS: {"image": "ubuntu/ubuntu-focal-20.04-amd64-server"}}


@pytest.mark.parametrize(("groups", "errors"), [(None, 0), (FOCAL, 1)])
def test_a_mirror_may_lack_the_interpreter_unless_an_image_is_known_to_need_it(groups, errors):
    with serving(files_in({})) as mirror:
        plan, findings = example_with(groups=groups, file_mirror=mirror).plan, Findings()
        checksums = fetch_checksums([asset for asset in plan.assets if asset.name == "python"], Settings(), findings)
    assert len(findings.errors) == errors
    assert fetch_script(plan.cluster, plan.cluster.control_plane[0], checksums) == ""


def test_an_interpreter_with_another_checksum_is_not_unpacked(tmp_path):
    with checksum_mirror() as mirror:
        cluster = example_with(file_mirror=f"{mirror}/$(touch${{IFS}}ran)'").plan.cluster
        checksums = {asset.url: "ab" * 32 for asset in interpreter_of(cluster, cluster.control_plane[0])}
        script = fetch_script(cluster, cluster.control_plane[0], checksums).replace(
            paths.PYTHON_HOME, f"{tmp_path}/python"
        )
        done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert f"lacks the SHA-256 {'ab' * 32}" in done.stdout
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["file", "python.part"]


def test_an_old_image_behind_a_login_gets_a_warning():
    planned = example_with(groups=FOCAL, file_mirror="https://files.example.com", logins={"files.example.com": "a:b"})
    assert "user-data holds no password" in planned.warnings["spec.image"]


def test_no_package_manager_runs_unless_something_is_missing(tmp_path, monkeypatch):
    machine, present = Machine(tmp_path), {"iptables"}
    monkeypatch.setattr(shutil, "which", lambda program: program in present)
    ensure_packages(machine, example_with().config(WORKERS))
    config = example_with({"kubeProxy": {"proxyMode": "nftables"}, "packages": ["socat"]}).config(WORKERS)
    with pytest.raises(
        FatalError, match=r"lacks socat \(for the manifest\), nftables \(for kube-proxy's nftables mode"
    ):
        ensure_packages(machine, config)
    present |= {"nft", "socat"}
    ensure_packages(machine, config)
    assert machine.commands == []
