from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.aws import connection
from ansible_collections.slipway.cluster.plugins.plugin_utils.cluster import state
from ansible_collections.slipway.cluster.plugins.plugin_utils.settings import Settings
from slipway_lab.cloud.accounts import OPERATOR_KEY, OPERATOR_SECRET
from slipway_lab.cloud.testing import RunningCloud, running_cloud
from support.mirror import checksum_mirror

from cloud_fields.harness import Account


@pytest.fixture(scope="package")
def services() -> Iterator[tuple[RunningCloud, Settings]]:
    with running_cloud() as cloud, checksum_mirror() as mirror, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        # Making RSA keys and loading the SDK's models would take most of each run.
        patch.setattr(state, "new_keyset_text", cache(state.new_keyset_text))
        patch.setattr(connection, "Aws", cache(connection.Aws))
        aws = {"endpoint_url": cloud.url, "access_key": OPERATOR_KEY, "secret_key": OPERATOR_SECRET}
        yield cloud, Settings(aws=aws, file_mirror=mirror, cloud_controller=False, timeout=20)


@pytest.fixture
def account(services: tuple[RunningCloud, Settings], tmp_path: Path) -> Account:
    cloud, settings = services
    cloud.reset()
    return Account(cloud, settings, tmp_path)
