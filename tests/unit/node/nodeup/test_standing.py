"""What nodeup puts on the console, read back as the doctor reads it."""

import logging
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup import api_server, status
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.standing import announce, why_no_node
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.signs import read_log

from unit.node.nodeup.test_nodeup import Machine, WaitedError

REFUSED = 'E0101 10:00:00.0  9 kubelet_node_status.go:96] "Unable to register node with API server" err="no room"'
GIVES_UP = "F0101 10:00:27.0  9 csi_plugin.go:413] Failed to initialize CSINode after retrying: timed out"


@pytest.fixture
def host(tmp_path, monkeypatch, caplog):
    def sleep(_):
        raise WaitedError

    monkeypatch.setattr(status.time, "sleep", sleep)
    caplog.set_level(logging.INFO)
    return Machine(tmp_path)


def node_with(host, **kube):
    return SimpleNamespace(
        host=host, machine=SimpleNamespace(name="i-1"), kube=lambda *_, **__: SimpleNamespace(**kube)
    )


def test_the_standing_is_said_when_it_changes_and_after_each_run(host, caplog, monkeypatch):
    ready = {"spec": {}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    host.answers["journalctl"] = f"{REFUSED}\nI0101 something else"
    announce(node_with(host, get=lambda _: None), [])
    sign = read_log(caplog.messages)
    assert sign.link == "register" and "no room" in sign.text
    caplog.clear()
    for _ in range(3):
        announce(node_with(host, get=lambda _: ready), [])
    monkeypatch.setenv("INVOCATION_ID", "next")
    host.status.report("done", "nodeup is done")
    announce(node_with(host, get=lambda _: ready), [])
    assert caplog.messages == ["this machine is a Ready node", "nodeup is done", "this machine is a Ready node"]


@pytest.mark.parametrize(
    ("state", "log", "link"),
    [
        ("activating", [REFUSED, GIVES_UP], "register"),
        ("inactive", [REFUSED, GIVES_UP], "start"),
        ("activating", [REFUSED, GIVES_UP, "Error: unknown flag: --poison"], "start"),
        ("activating", [REFUSED, GIVES_UP, 'I0101 10:01:00.0  9 x.go:1] "Successfully registered node"'], "start"),
    ],
)
def test_a_kubelet_that_exits_for_want_of_a_node_does_not_hide_the_refusal(host, caplog, state, log, link):
    host.answers["systemctl is-active"] = state
    host.answers["journalctl"] = "\n".join(log)
    host.answers["systemctl show"] = (
        "Id=kubelet.service\nActiveState=activating\nSubState=auto-restart\nNRestarts=1\n"
        "ExecMainStartTimestampMonotonic=0"
    )
    node = node_with(host, get=lambda _: None)
    announce(node, ["kubelet is not running"])
    assert read_log(caplog.messages).link == link
    assert read_log([f"waiting for kube-proxy: {why_no_node(node)}"]).link == link


def test_no_secret_reaches_the_console(host, caplog):
    def attempt():
        raise SlipwayError("https://ann:hunter2@proxy:3128 refused\npassword=hunter2")

    host.status.report("failed", "nodeup failed: a hook says: AWS_SECRET_ACCESS_KEY=hunter2")
    announce(node_with(host), ["kubelet keeps restarting. Its log says: bad --token=hunter2"])
    with pytest.raises(WaitedError):
        host.status.keep_trying("the cloud's credential", attempt)
    assert len(caplog.messages) == 3 and "hunter2" not in caplog.text
    assert caplog.messages[2] == "waiting for the cloud's credential: https://[hidden]@proxy:3128 refused [hidden]"


def test_the_wait_for_the_api_server_shows_the_checks_that_fail(host, caplog):
    checks = "".join(f"[+]poststarthook/number-{number} ok\n" for number in range(40))
    body = f"{checks}[-]etcd-readiness failed: reason withheld\nreadyz check failed".encode()
    node = node_with(host, server=SimpleNamespace(request=lambda *_: (500, body)))
    with pytest.raises(WaitedError):
        api_server.wait_for_api_server(node, "admin")
    assert "answers 500: failing checks: etcd-readiness" in caplog.text and "[+]" not in caplog.text
