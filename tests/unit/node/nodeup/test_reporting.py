"""A machine tells of the loss of what it reports with."""

import socket
from subprocess import CompletedProcess
from threading import Thread
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import (
    ANNOTATION,
    NO_REPORT,
    Report,
)
from ansible_collections.slipway.cluster.plugins.module_utils.common.kube import Kube
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.certificates import (
    certificate_pem,
    key_pem,
    new_authority,
    new_ec_key,
)
from ansible_collections.slipway.cluster.plugins.module_utils.node import main
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup import reporting
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.credentials import is_current, write_pair
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.services import ensure_timer
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.spare import keep_spare
from ansible_collections.slipway.cluster.plugins.plugin_utils.access import ssh_commands
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.hosts import Inventory

from unit.node.nodeup.test_nodeup import Machine

KUBELET = f"{paths.PKI}/kubelet"
AUTHORITY = new_authority("test")
CERTIFICATE = certificate_pem(AUTHORITY.certificate)


@pytest.fixture
def machine(tmp_path):
    """In service, after a second run of nodeup, which has written no key."""
    write_pair(Machine(tmp_path), KUBELET, CERTIFICATE, key_pem(AUTHORITY.key), "inputs")
    machine = Machine(tmp_path)
    assert is_current(machine, KUBELET, "inputs")
    config = {"APIServer": "https://api.invalid", "CAs": {"kubernetes-ca": CERTIFICATE.decode()}}
    keep_spare(SimpleNamespace(host=machine, machine=SimpleNamespace(name="worker"), config=config))
    reporting.note_written_files(machine)
    machine.path(paths.IN_SERVICE).touch()
    return machine


@pytest.fixture
def on_node(monkeypatch):
    """Return a function that reads the report on the Node."""
    nodes = {"/api/v1/nodes/worker": {"metadata": {"annotations": {ANNOTATION: Report(runs="good").text()}}}}
    monkeypatch.setattr(Kube, "get", lambda _, path: nodes[path])
    monkeypatch.setattr(Kube, "patch", lambda _, path, body: nodes[path].update(body))
    return lambda: Report.parse(nodes["/api/v1/nodes/worker"]["metadata"]["annotations"][ANNOTATION])


@pytest.mark.parametrize("content", [b"", b"garbage", key_pem(new_ec_key())], ids=["empty", "garbage", "another"])
def test_a_spoilt_key_is_reported_with_the_spare_and_is_renewed(machine, on_node, content):
    machine.path(f"{KUBELET}.key").write_bytes(content)
    assert main.publish_report(machine)
    assert on_node().altered == [f"{KUBELET}.key"]
    assert not is_current(machine, KUBELET, "inputs")


@pytest.mark.parametrize("content", [b"", b"{", b"- a list", b"\xff"])
def test_a_damaged_node_config_is_reported(machine, on_node, content):
    machine.write(paths.KUBE_ENV, "CloudProvider: aws")
    machine.write(paths.MACHINE, '{"name": "worker", "address": "", "provider_id": "", "certificate_names": []}')
    machine.write(paths.NODE_CONFIG, content)
    assert main.publish_report(machine)
    assert any(paths.NODE_CONFIG in problem for problem in on_node().problems)


def test_a_report_that_cannot_be_renewed_says_so_until_it_can(machine, on_node):
    reporting.publish(machine, None)
    before = on_node()
    assert reporting.disown(machine) and reporting.disown(machine)
    assert on_node().problems == [*before.problems, NO_REPORT]
    reporting.publish(machine, None)
    assert on_node().problems == before.problems


@pytest.mark.parametrize(("answer", "problems"), [(b"slipway-answer:report \n", [NO_REPORT]), (b"", [])])
def test_a_visit_tells_a_reporter_that_fails_from_a_nodeup_that_has_none(monkeypatch, answer, problems):
    monkeypatch.setattr(ssh_commands, "run_ssh", lambda *_: CompletedProcess("", 0, answer))
    assert ssh_commands.SshRunner(Inventory()).look("worker").report.problems == problems


def test_a_stopped_timer_is_reported_and_started_again(machine):
    ensure_timer(machine, reporting.TIMER, reporting.TIMER_TEXT)
    stopped = f"{reporting.TIMER} is not running"
    assert stopped not in reporting.make_report(machine, None).problems
    machine.answers["systemctl is-active"] = "inactive"
    assert stopped in reporting.make_report(machine, None).problems
    ensure_timer(machine, reporting.TIMER, reporting.TIMER_TEXT)
    assert len(machine.ran(f"systemctl start {reporting.TIMER}")) == 2
    assert machine.path(f"{paths.UNITS}/timers.target.wants/{reporting.TIMER}").is_symlink()


@pytest.mark.parametrize(("greeting", "problem"), [(b"SSH-2.0-OpenSSH\r\n", ""), (b"", "it does not greet")])
def test_sshd_must_greet(greeting, problem):
    def serve():
        with server.accept()[0] as connection:
            connection.sendall(greeting)

    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        Thread(target=serve, daemon=True).start()
        assert reporting.sshd_problem(*address) == problem
