"""The history of a cluster's inputs."""

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.revisions import (
    Inputs,
    current_revision,
    mark_applied,
    mark_failed,
    newest_first,
    record_revision,
)

GOOD = Inputs([{"kind": "Cluster"}], {"delivery": "push"})
BAD = Inputs([{"kind": "Cluster"}], {"delivery": "push", "set": {"spec.kubelet.maxPods": -1}})


class CountingStore(FolderStore):
    writes = 0

    def put(self, path, data, *, replace=True):
        self.writes += 1
        return super().put(path, data, replace=replace)


@pytest.fixture
def store(tmp_path):
    return CountingStore(tmp_path)


def history(store):
    return [(revision.number, revision.status) for revision in newest_first(store)]


def test_an_empty_store_has_nothing_to_mark(store):
    mark_applied(store)
    mark_failed(store)
    assert (current_revision(store), store.writes) == (None, 0)


def test_the_same_inputs_write_nothing_and_an_applied_revision_cannot_fail(store):
    for _ in range(2):
        record_revision(store, GOOD)
        mark_applied(store)
    mark_failed(store)
    assert (history(store), store.writes) == ([(1, "applied")], 2)


def test_a_failed_revision_is_not_current_until_it_is_run_again(store):
    record_revision(store, GOOD)
    mark_applied(store)
    record_revision(store, BAD)
    mark_failed(store)
    record_revision(store, GOOD)
    mark_applied(store)
    assert history(store) == [(2, "failed"), (1, "applied")]
    assert current_revision(store).inputs == GOOD
    record_revision(store, BAD)
    assert (current_revision(store).number, current_revision(store).inputs) == (3, BAD)


def test_inputs_that_were_never_applied_can_fail_behind_a_failed_revision(store):
    record_revision(store, GOOD)
    record_revision(store, BAD)
    mark_failed(store)
    record_revision(store, GOOD)
    mark_failed(store)
    assert history(store) == [(3, "failed"), (2, "failed"), (1, "begun")]


def test_a_damaged_revision_is_named(store):
    store.put("slipway/revisions/000001.json", b'{"inputs": 1}')
    with pytest.raises(SlipwayError, match=r"000001\.json .* is damaged"):
        current_revision(store)
