"""Inputs that once exhausted the machine. Memory and calls are counted, and nothing is timed."""

import gc
import sys
import tracemalloc

import pytest
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.yaml_reader import parse_documents
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import prove_offline
from ansible_collections.slipway.cluster.plugins.plugin_utils.prover.addresses import SpanIndex, span, unlisted
from hypothesis import given
from hypothesis import strategies as st

from support.planning import EXAMPLES, as_text, documents_of, plan_of

LONG_KEY = "k" * 100_000
RANGES = st.builds(lambda low, length: span(f"10.0.0.{low}/{length}"), st.integers(0, 255), st.integers(24, 32))


@pytest.mark.parametrize(
    "text",
    [
        f"? {LONG_KEY}\n: [{'0,' * 3000}]",
        f"? {LONG_KEY}\n: {{{','.join(f'k{number}: 0' for number in range(3000))}}}",
        f"{{{'k' * 1000}: " * 90 + f"[{'0,' * 3000}]" + "}" * 90,
    ],
    ids=["list", "mapping", "nested"],
)
def test_a_long_path_is_not_kept_once_for_each_value_below_it(text):
    """That would take 300 MB."""
    tracemalloc.start()
    try:
        documents = parse_documents("long.yaml", text, Findings())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(documents) == 1
    assert peak < 5 << 20


def test_of_merged_mappings_the_first_wins_and_a_mappings_own_key_over_all():
    (document,) = parse_documents("merge.yaml", "<<: [{a: 1, b: 1}, {a: 2, c: 2}]\nb: own", Findings())
    assert document.value == {"a": "1", "b": "own", "c": "2"}


def calls_to_prove(example, field, count):
    documents = documents_of(EXAMPLES / f"{example}.yaml")
    # The last range holds all the others.
    documents[0]["spec"][field] = [*(f"11.{n // 128}.{n % 128 * 2}.0/24" for n in range(count)), "11.0.0.0/8"]
    planned = plan_of(text=as_text(documents), offline=True)
    calls = 0

    def count_call(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    # The finalizers of what earlier tests have left would be counted too.
    gc.collect()
    sys.setprofile(count_call)
    try:
        prove_offline(planned.plan, Settings(offline=True), planned.findings)
    finally:
        sys.setprofile(None)
    assert not planned.errors
    return calls


@pytest.mark.parametrize("field", ["sshAccess", "kubernetesApiAccess"])
@pytest.mark.parametrize("example", ["cluster", "openstack"])
def test_each_further_range_of_an_access_list_costs_the_same(example, field):
    # The first proof also pays for imports and fills caches.
    calls_to_prove(example, field, 50)
    few, more, most = (calls_to_prove(example, field, count) for count in (10, 30, 50))
    assert most - more < 1.01 * (more - few)


@given(st.lists(RANGES), RANGES)
def test_the_index_finds_just_the_ranges_that_meet_and_all_that_is_no_range(ranges, wanted):
    index = SpanIndex([*ranges, "sg-1", unlisted("later"), span("::/0")])
    meeting = [position for position, entry in enumerate(ranges) if entry.meets(wanted)]
    assert index.near(wanted) == [*meeting, len(ranges), len(ranges) + 1]
