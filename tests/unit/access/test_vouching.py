"""When a good report is not believed."""

from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import ANNOTATION, Report
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import KubeError
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.leases import Leases
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.vouching import vouched_for

NOW = datetime(2026, 1, 1, tzinfo=UTC)
REPORT = Report(state="done", in_service=True, published_at=int(NOW.timestamp()))
NODE = {"metadata": {"annotations": {ANNOTATION: REPORT.text()}}}
CLUSTER = SimpleNamespace(network=SimpleNamespace(plugin="cni"))


def test_a_good_report_of_one_of_several_api_servers_counts_only_while_it_serves(monkeypatch):
    def send(method, path):
        asked.append(path)
        if ":down:" in path:
            raise KubeError(500, path, b"[-]etcd failed")

    asked, names = [], ("up", "down", "worker")
    machines = [SimpleNamespace(id=name, group=SimpleNamespace(reads_store=name != "worker")) for name in names]
    monkeypatch.setattr(Leases, "held", lambda *_: dict.fromkeys(names, NOW))
    kube = SimpleNamespace(send=send, server=SimpleNamespace(url=""))
    assert vouched_for(kube, CLUSTER, machines, dict.fromkeys(names, NODE)) == {"up", "worker"}
    assert sorted(asked) == [f"/api/v1/nodes/https:{name}:443/proxy/readyz" for name in ("down", "up")]


@pytest.mark.parametrize(
    ("said", "is_believed"),
    [
        ({}, True),
        ({"published_at": REPORT.published_at - 310}, True),
        ({"published_at": REPORT.published_at - 370}, False),
        ({"boot_id": "the one before"}, False),
        ({"sshd": "Connection refused"}, False),
    ],
)
def test_a_report_counts_only_if_it_is_recent_and_of_this_boot_and_sshd_answers(monkeypatch, said, is_believed):
    report = replace(REPORT, **{"boot_id": "this", **said})
    node = {"metadata": {"annotations": {ANNOTATION: report.text()}}, "status": {"nodeInfo": {"bootID": "this"}}}
    machine = SimpleNamespace(id="worker", group=SimpleNamespace(reads_store=False))
    monkeypatch.setattr(Leases, "held", lambda *_: {"worker": NOW})
    assert bool(vouched_for(None, CLUSTER, [machine], {"worker": node})) == is_believed
