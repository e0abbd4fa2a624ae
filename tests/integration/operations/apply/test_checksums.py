"""A download that changes under its URL is refused."""

import json

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import layout
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.apply import checksums

from support.aws_account import NAME, Account, manifest

OTHER = "ab" * 32


def republish_kubelet(monkeypatch) -> None:
    fetch = checksums._fetch

    def changed(downloader, unlisted, url):
        return (
            (OTHER, "") if url.endswith("v1.34.3/bin/linux/amd64/kubelet.sha256") else fetch(downloader, unlisted, url)
        )

    monkeypatch.setattr(checksums, "_fetch", changed)


@pytest.mark.parametrize("has_file", [True, False], ids=["remembered", "pinned by node configs alone"])
def test_a_changed_download_is_refused_until_its_checksum_is_accepted(account: Account, monkeypatch, has_file) -> None:
    account.build(manifest())
    if not has_file:
        account.client("s3").delete_object(Bucket="fields-state", Key=f"{NAME}/{layout.CHECKSUMS}")
    republish_kubelet(monkeypatch)
    with pytest.raises(SlipwayError, match=f"kubelet has changed .* is now {OTHER}.* slipway_accept_checksums"):
        account.apply(manifest(), accept_checksums=("cd" * 32,))
    assert account.writes() == []
    assert OTHER in account.converge(manifest(), accept_checksums=(OTHER,)).nodes["nodes"]["config"]
    assert OTHER in json.loads(account.stored(layout.CHECKSUMS)).values()
    assert account.apply(manifest()).changes == []


def test_a_version_that_comes_back_is_still_remembered(account: Account, monkeypatch) -> None:
    account.build(manifest())
    account.apply(manifest({"kubernetesVersion": "1.34.4"}))
    republish_kubelet(monkeypatch)
    assert ("spec.assets", "checksum-changed") in account.refusals(manifest())
