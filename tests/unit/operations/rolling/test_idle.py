"""The last check of a round that has found nothing to do."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import Report
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.rolling import idle

WELL = Report(in_service=True, state="done")


def node(name, report=WELL, *, is_spared=False, ssh_problem=""):
    return SimpleNamespace(name=name, report=report, has_ssh=True, is_spared=is_spared, ssh_problem=ssh_problem)


@pytest.fixture
def validation(monkeypatch):
    made = MagicMock(**{"return_value.look.return_value": []})
    monkeypatch.setattr(idle, "Validation", made)
    for name in ("authority_warnings", "closing_warnings", "closing_line"):
        monkeypatch.setattr(idle, name, lambda *_: "")
    return made


def end(nodes=(), *, is_first):
    current = MagicMock(review=SimpleNamespace(observed=nodes))
    return idle.end_idle_run(MagicMock(), current, ["validate"], print, is_first=is_first)


@pytest.mark.parametrize("is_first", [True, False])
def test_only_a_machine_that_has_just_answered_well_is_not_asked_again(validation, is_first):
    doubted = [
        node("silent", ssh_problem="timed out"),
        node("joining", replace(WELL, in_service=False)),
        node("sick", replace(WELL, problems=["kubelet.service is not running"])),
        node("unknown", None),
    ]
    end([node("well"), *doubted, node("spared", is_spared=True)], is_first=is_first)
    assert validation.call_args.args[1].probed == [each.name for each in doubted] + ["spared"] * (not is_first)


def test_after_a_change_it_waits_a_moment_and_then_leaves_the_cluster_to_the_later_tasks(validation, monkeypatch):
    validation().look.return_value = ["a pod is not ready"]
    validation().problems.return_value = []
    assert end(is_first=False) == {"validated": True} and end(is_first=True) == {}
    validation().problems.return_value = ["a pod is not ready"]
    monkeypatch.setattr(idle, "SETTLING_SECONDS", 0)
    assert end(is_first=False) == {}
