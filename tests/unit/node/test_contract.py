"""What mypy cannot see of the contract: the clouds' own keys, and the files that user-data carries."""

import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.node_config import (
    ControllerSpec,
    WarmPoolConfig,
)
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws import contract as aws
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.openstack import contract as openstack
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.boot.user_data import boot_files

from support.planning import REPOSITORY, WORKERS, example_with, plan_of

MANIFESTS = REPOSITORY / "tests/golden/manifests"


@pytest.mark.parametrize(("manifest", "cloud"), [("aws-private", aws), ("openstack-octavia", openstack)])
def test_a_cloud_gives_the_controller_the_keys_that_it_reads(manifest, cloud):
    planned = plan_of(MANIFESTS / f"{manifest}.yaml")
    section = planned.configs[planned.plan.cluster.control_plane[0].name]["ControlPlane"]["controller"]
    assert section.keys() == ControllerSpec.__required_keys__ | cloud.ControllerKeys.__required_keys__


def test_a_warm_pool_has_the_keys_that_nodeup_reads():
    config = example_with(groups={WORKERS: {"minSize": 0, "warmPool": {}}}).config(WORKERS)
    assert config["WarmPool"].keys() == WarmPoolConfig.__required_keys__


@pytest.mark.parametrize(("cloud", "store_client"), [("aws", "s3"), ("openstack", "swift")])
def test_the_launcher_imports_only_what_user_data_carries(cloud, store_client, tmp_path):
    for path, text in boot_files(f"CloudProvider: {cloud}\n", reads_store=True).items():
        file = tmp_path / Path(path).relative_to("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    code = f"import slipway.node.launcher, slipway.node.clouds.{cloud}.{store_client}"
    folder = tmp_path / paths.LAUNCHER.lstrip("/")
    done = subprocess.run([sys.executable, "-Ec", code], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
