"""Listing and deleting, in each kind of store."""

from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.module_utils.common.web import Server
from ansible_collections.slipway.cluster.plugins.module_utils.node.clouds.aws.s3 import InstanceS3Store
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud

from support.aws_account import NAME, manifest

FILES = [f"backups/etcd/main/2026-01-0{day}T00:00:00Z-timer/data" for day in range(1, 6)]


def assert_lists_and_deletes(store):
    for path in (*FILES, "backups/etcd/main-2/other"):
        store.put(path, b"x")
    assert store.list("backups/etcd/main") == FILES
    assert set(FILES) < set(store.list(""))
    assert store.list("nothing") == []
    for _ in range(2):
        store.delete(FILES[0])
    assert store.list("backups/etcd/main") == FILES[1:]


def test_a_folder(tmp_path):
    assert_lists_and_deletes(FolderStore(tmp_path))
    assert not (tmp_path / FILES[0]).parent.exists()


def test_a_bucket_as_the_operator_and_as_a_member(account):
    account.prepare(manifest())
    cluster = account.apply(manifest()).plan.cluster
    account.cloud.faults(page_size=2)
    assert_lists_and_deletes(open_cloud(cluster, account.settings).store)

    credentials = account.cloud.instance_credentials(account.instance_id("member.masters"))
    url = f"https://s3.eu-west-1.amazonaws.com/fields-state/{NAME}"
    location = {"url": url, "region": "eu-west-1", "owner": account.cloud.account}
    member = InstanceS3Store(SimpleNamespace(credentials=lambda: credentials), location)
    assert member._server.url == url.removesuffix(f"/{NAME}")
    member._server = Server(f"{account.cloud.url}/fields-state")
    assert member.list("backups/etcd/main") == FILES[1:]
    with pytest.raises(SlipwayError, match="403"):
        member.delete("pki/private/kubernetes-ca/keyset.yaml")
