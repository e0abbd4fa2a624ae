"""The order of the stages that rotate the encryption key, and the rewriting of Secrets."""

import json

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import KubeError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rotate.encryption import (
    KeyRotation,
    rewrite_secrets,
)


def test_no_stage_can_be_skipped(tmp_path):
    rotation = KeyRotation(FolderStore(tmp_path))
    with pytest.raises(SlipwayError, match="use-key is not due; add-key is"):
        rotation.begin("use-key")
    rotation.begin("add-key")
    with pytest.raises(SlipwayError, match="use-key is not due"):
        rotation.begin("use-key")
    rotation.finish("add-key")
    with pytest.raises(SlipwayError, match="use-key has not begun"):
        rotation.finish("use-key")


class Secrets:
    """An API server that answers a patch of each Secret with the next of its statuses, and then with success."""

    def __init__(self, **statuses):
        self.statuses = statuses
        self.rewritten = []

    def items(self, path):
        return [{"metadata": {"namespace": "shop", "name": name}} for name in self.statuses]

    def patch(self, path, change):
        name = path.removeprefix("/api/v1/namespaces/shop/secrets/")
        if self.statuses[name]:
            raise KubeError(self.statuses[name].pop(0), path, json.dumps({"message": "a webhook says no"}).encode())
        self.rewritten.append(name)


def test_a_secret_that_cannot_be_rewritten_is_named_and_holds_no_other_back():
    kube = Secrets(guarded=[403], deleted=[404], busy=[500], plain=[])
    with pytest.raises(SlipwayError, match=r"again:\n  shop/guarded: a webhook says no$"):
        rewrite_secrets([kube], 10, print)
    assert sorted(kube.rewritten) == ["busy", "plain"]
