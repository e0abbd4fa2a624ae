"""nodeup's way back to its last good config, on a folder that stands for a machine."""

import json
from hashlib import sha256
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.protocol import config_hash
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import fingerprint
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup import reporting, status
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.last_good import LastGood
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.trial import Trial

from unit.node.nodeup.test_nodeup import Machine

GOOD = {"KubernetesVersion": "1.34.3", "KeypairIDs": {"ca": "1"}, "Kubelet": "good"}


def push(machine, **differences):
    config = yaml.safe_dump({**GOOD, **differences}).encode()
    boot = {"NodeupConfigHash": config_hash(config), "Slipway": {"nodeup": {"sha256": sha256(b"program").hexdigest()}}}
    machine.write(paths.PROGRAM, b"program")
    machine.write(paths.NODE_CONFIG, config, 0o600)
    machine.write(paths.KUBE_ENV, yaml.safe_dump(boot))
    return fingerprint(yaml.safe_dump(boot))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(status.time, "sleep", lambda seconds: None)
    machine = Machine(tmp_path)
    push(machine)
    Trial(machine).passed()
    machine.write(paths.IN_SERVICE, "")
    return machine


def kubelet_that_crashes(machine):
    restarts = iter(range(1000))
    state = "Id=kubelet.service\nActiveState=active\nSubState=running\nNRestarts={}\nExecMainStartTimestampMonotonic={}"
    machine.answers["systemctl show"] = lambda _: state.format(next(restarts), int(status.time.monotonic() * 1e6))
    machine.answers["journalctl"] = 'E0101 1 kubelet.go:1] "Failed to start ContainerManager"\nI0101 1 a.go:1] Starting'
    machine.services.append("kubelet")


def test_a_unit_that_answers_between_its_crashes_fails_the_trial_and_the_old_files_return(machine):
    before = LastGood(machine.path("/")).installed()
    bad = push(machine, Kubelet="bad")
    kubelet_that_crashes(machine)
    trial = Trial(machine)
    trial.begin()
    with pytest.raises(
        SlipwayError, match=r'kubelet keeps restarting\. Its log says: "Failed to start Cont'
    ) as failure:
        trial.require_steady()
    assert trial.failed(str(failure.value))
    assert LastGood(machine.path("/")).installed() == before and not Trial(machine).is_on
    report = reporting.make_report(machine, None)
    assert (report.undone, report.undone_because, report.has) == (bad, str(failure.value), report.runs)


def test_the_config_that_a_machine_has_is_never_given_up(machine):
    assert not Trial(machine).failed("the API is away")


@pytest.mark.parametrize(
    ("change", "kind"),
    [({"KubernetesVersion": "1.35.0"}, "another minor version"), ({"KeypairIDs": {}}, "a key rotation")],
)
def test_what_cannot_be_undone_stays_and_is_said_to(machine, change, kind):
    pushed = push(machine, **change)
    with pytest.raises(SlipwayError, match=f"it crashed. The change is {kind}, which cannot be undone"):
        Trial(machine).failed("it crashed")
    assert fingerprint(machine.read(paths.KUBE_ENV)) == pushed


def test_a_config_that_has_passed_is_undone_on_request_but_only_to_the_one_that_is_named(machine):
    good = fingerprint(machine.read(paths.KUBE_ENV))
    bad = push(machine, KubernetesVersion="1.34.4")
    Trial(machine).passed()
    for back_to, obeys in (("another", False), (good, True)):
        machine.write(paths.UNDO_REQUEST, json.dumps({"fingerprint": bad, "back_to": back_to, "reason": "no pod"}))
        assert Trial(machine).obey_request() == obeys and machine.read(paths.UNDO_REQUEST) is None
    assert reporting.make_report(machine, None).runs == good


def test_a_config_that_is_pushed_during_a_run_does_not_pass_for_tried(machine):
    trial = Trial(machine)
    push(machine, Kubelet="untried")
    trial.passed()
    assert Trial(machine).is_on


def test_the_report_names_a_unit_that_keeps_restarting_and_a_file_that_was_altered(machine, monkeypatch):
    machine.write(paths.KUBELET_CONFIG, "as written")
    machine.mark_done("kubelet.service", None)
    reporting.note_written_files(machine)
    machine.path(paths.KUBELET_CONFIG).write_text("by hand")
    kubelet_that_crashes(machine)
    node = SimpleNamespace(config={}, machine=SimpleNamespace(address=""))
    monkeypatch.setattr(reporting, "sshd_problem", lambda address: "")
    reports = [reporting.make_report(machine, node) for _ in range(3)]
    assert reports[0].altered == [paths.KUBELET_CONFIG] and reports[0].problems == []
    assert reports[2].problems == ['kubelet keeps restarting. Its log says: "Failed to start ContainerManager"']
