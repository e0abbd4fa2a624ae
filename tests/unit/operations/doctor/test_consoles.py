"""What the doctor and the waits make of consoles, Nodes and the proofs beside them."""

import time
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.verdicts import Path, Proof, failed
from ansible_collections.slipway.cluster.plugins.plugin_utils.model.proving import report
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor import standings
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.diagnosis import whole_chain
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.health import Health
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.readings import unit_hop
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.health import THE_API, Problem
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.joins import MOST_LOGS, Tracer
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.signs import read_console
from ansible_collections.slipway.cluster.plugins.plugin_utils.provider.machine import Machine

FINAL = "[    9.1] cloud-init[700]: Cloud-init v. 24.4 running 'modules:final' at Fri, 01 Jan 2027. Up 9.0 seconds.\r\n"
KEYS = "-----BEGIN SSH HOST KEY KEYS-----\r\nssh-ed25519 AAAAC3Nz\r\n-----END SSH HOST KEY KEYS-----\r\n"
SCRIPT_FAILED = "cloud-init[700]: cc_scripts_user.py[WARNING]: Failed to run module scripts_user (scripts in /var)\r\n"
PANIC = "[  812.3] Kernel panic - not syncing: Out of memory and no killable processes\r\n"
STARTED, DONE, READY = "nodeup has started", "nodeup is done, after 40 changes", "this machine is a Ready node"
TIMED_OUT = "handshake: cannot fetch nodeup: https://10.0.0.5:3988/: connection: timed out; check the security groups"
BAD_SUM = "nodeup failed: https://m.example.com/kubelet has the SHA-256 ab12, not cd34. Check the mirror's copy."
CRASHING = "this machine says: kube-apiserver keeps restarting. Its log says: Error: unknown flag: --old"
UNREGISTERED = "this machine has not registered. The kubelet says: Unable to register node with API server: forbidden"
NO_PLUGIN = "is not Ready: container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady"


def console(*lines, uptime=99999):
    return FINAL + KEYS + "".join(f"ip-10-0-0-9 login: [{uptime:>5}.123456] nodeup[812]: {one}\r\n" for one in lines)


@pytest.mark.parametrize(
    ("text", "link", "words"),
    [
        (console(STARTED, DONE, READY) + PANIC, "boot", "Kernel panic - not syncing: Out of memory"),
        ("\x1b[0;1;31mYou are in emergency mode.\x1b[0m After logging in", "boot", "emergency mode"),
        (FINAL + SCRIPT_FAILED + KEYS, "boot", "Failed to run module scripts_user"),
        ("cc_final_message.py[WARNING]: Used fallback datasource", "boot", "fallback datasource"),
        (console(), "boot", "has not started nodeup"),
        (console("Add them to the image, or Python to the mirror with assets.yml."), "boot", "Add them"),
        (console(STARTED, "waiting for the instance's metadata: http://m: connection: timed out"), "boot", "metadata"),
        (console(TIMED_OUT), "reach", ":3988"),
        (console(STARTED, "waiting for the handshake: https://c:3988/: name: it does not resolve"), "reach", "name:"),
        (console(STARTED, "downloading kubelet", "waiting for downloads: https://m/k answered 403"), "reach", "403"),
        (console(STARTED, "waiting for the handshake: https://c: identity: refused (403)"), "identify", "refused"),
        (console(STARTED, "waiting for the handshake: https://c: cannot reach sts (503)"), "identify", "sts"),
        (console(STARTED, "waiting for the handshake: https://c: https://127.0.0.1: refused (503)"), "identify", "127"),
        (console(STARTED, "downloading kubelet", BAD_SUM, STARTED, "downloading kubelet"), "start", "SHA-256"),
        (console("waiting for kubelet: http://127.0.0.1:10248: connection: refused. Its log says: x"), "start", ": x"),
        (console(STARTED, "waiting for the cloud's credential: the file is missing"), "start", "is missing"),
        (console(STARTED, "Traceback (most recent call last):", "  File", "KeyError: 'Assets'"), "start", "KeyError"),
        (console(STARTED, DONE, READY, CRASHING), "start", "unknown flag: --old"),
        (console(STARTED, DONE, UNREGISTERED), "register", "forbidden"),
        (console(STARTED, DONE, READY, "this machine has not registered"), "register", "has not registered"),
        (console(STARTED, f"waiting for kube-proxy: {UNREGISTERED}"), "register", "forbidden"),
        (console(STARTED, DONE, f"this machine {NO_PLUGIN}"), "ready", "NetworkPluginNotReady"),
        (console(STARTED, DONE, "this machine waits for the cloud controller manager"), "ready", "manager"),
        (FINAL + "cloud-init[700]: == Failed to download https://a/nodeup using curl ==", "reach", "https://a/nodeup"),
        (console("W0101 10:00:00.0  9 main.go:1] got error running nodeup: status code 403"), "identify", "403"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_console_names_the_link_and_the_cause(text, link, words):
    sign = read_console(text)
    assert (sign.link, words in sign.text, bool(sign.fix), sign.is_doubtful) == (link, True, True, False), sign


@pytest.mark.parametrize(
    "text",
    [
        console(TIMED_OUT, STARTED),
        console(STARTED, "waiting for downloads: connection: reset", "starting containerd.service"),
        console(STARTED, "downloading kubelet", BAD_SUM, STARTED, "downloading kubelet", DONE),
        console(STARTED, DONE, UNREGISTERED, READY),
        SCRIPT_FAILED + console(STARTED, DONE, READY),
        console(STARTED) + PANIC + "[    0.0] Linux version 6.8.0\r\n" + console(STARTED, DONE),
        FINAL + "== Failed to download a ==\n== Downloaded b ==\n== nodeup node config done ==\n" + KEYS,
    ],
    ids=range(7),
)
def test_what_a_machine_has_got_past_is_no_trouble(text):
    assert read_console(text).fix == ""


def test_the_controllers_own_failure_is_not_blamed_on_the_worker():
    sign = read_console(console("waiting for the handshake: https://c: it could not finish: sts: TLS: expired (503)"))
    assert sign.link == "identify" and "Let the control plane reach" in sign.fix


def test_no_secret_or_control_code_is_quoted():
    sign = read_console(console("waiting for downloads: https://ann:hunter2@m/k?sig=hunter2 \x07token=hunter2"))
    assert "hunter2" not in sign.text and "\x07" not in sign.text and "@m/k" in sign.text


def machine(name, group="nodes", age=3600):
    role = "control_plane" if group == "member" else "node"
    spec = SimpleNamespace(name=group, role=role, reads_store=group == "member")
    return Machine(name, spec, "running", "", "", "", "", time.time() - age, "", "")


class Doctor:
    """Judges machines by their consoles. `problems` is the API's word on them, or None if it is not asked."""

    def __init__(self, consoles, problems=None, *, machines=(), proved=(), plugin="kubenet", **settings):
        self.consoles, self.read, self.settings = consoles, [], Settings(**settings)
        machines = list(machines) or [machine(name) for name in consoles]
        groups = {one.id: f"{one.id} ({one.group.name}) " for one in machines}
        listed = [Problem(name, groups.get(name, "") + text) for name, text in (problems or {}).items()]
        no_api = "The API was not asked." if problems is None else problems.get(THE_API, "")
        health = Health(machines, listed, no_api, was_asked=problems is not None)
        plan = SimpleNamespace(cluster=SimpleNamespace(push_reason="", network=SimpleNamespace(plugin=plugin)))
        traced = standings.trace_suspects(Tracer(self, plan), health)
        findings = Findings()
        report(whole_chain(list(proved), {}, health, traced, self.settings), self.settings, findings)
        self.errors = [(finding.code, finding.field) for finding in findings.errors]
        self.messages = [finding.message for finding in (*findings.errors, *findings.warnings)]
        self.verdicts = {proof.name: proof.verdict for proof in findings.proofs}

    def console_output(self, machine):
        self.read.append(machine.id)
        if self.consoles[machine.id] is None:
            raise SlipwayError("ec2:GetConsoleOutput is denied")
        return self.consoles[machine.id]


def test_only_suspects_are_read_and_only_so_many_and_one_cause_is_one_finding():
    consoles = {f"i-{number}": console(TIMED_OUT) for number in range(100)}
    doctor = Doctor(consoles, dict.fromkeys(list(consoles)[:50], "has not joined"))
    assert len(doctor.read) == MOST_LOGS and set(doctor.read) <= set(list(consoles)[:50])
    assert [code for code, _ in doctor.errors] == ["path-reach"]
    assert (doctor.verdicts["workers-reach"], doctor.verdicts["workers-ready"]) == ("fail", "unknown")
    assert Doctor(consoles, {}).read == [] and len(Doctor(consoles).read) == 1


def test_a_young_machine_fails_only_if_waiting_cannot_help():
    young = {"problems": {"i-1": "has not joined"}, "machines": [machine("i-1", age=40)]}
    waiting = Doctor({"i-1": console(TIMED_OUT)}, **young)
    assert waiting.errors == [] and "only 40 s old" in waiting.messages[0]
    assert Doctor({"i-1": PANIC}, **young).errors == [("path-boot", "i-1")]


@pytest.mark.parametrize(
    ("text", "link"),
    [("", "register"), (None, "register"), ("audit: a line", "boot"), (console(TIMED_OUT, uptime=60), "reach")],
    ids=["empty", "denied", "scrolled", "stale"],
)
def test_a_console_that_proves_nothing_fails_only_a_machine_that_the_api_lacks(text, link):
    alone = Doctor({"i-1": text})
    assert alone.messages == [] and alone.verdicts["workers-ready"] == "unknown"
    assert Doctor({"i-1": text}, {"i-1": "has not joined"}).errors == [(f"path-{link}", "i-1")]


def test_without_the_api_a_console_shows_a_ready_node():
    assert set(Doctor({"i-1": console(DONE, READY)}).verdicts.values()) == {"pass"}
    assert Doctor({"i-1": console(DONE, f"this machine {NO_PLUGIN}")}, plugin="cni").errors == []
    assert Doctor({"i-1": console()}, delivery="push").errors == []


def test_a_node_that_speaks_is_believed_and_a_silent_one_is_explained_by_its_console():
    assert Doctor({"i-1": console(DONE, UNREGISTERED)}, {"i-1": NO_PLUGIN}).errors == [("path-ready", "i-1")]
    silent = {"i-1": "is not Ready: Kubelet stopped posting node status."}
    assert Doctor({"i-1": console(DONE, READY) + PANIC}, silent).errors == [("path-boot", "i-1")]
    assert Doctor({"i-1": console(DONE, READY)}, silent).errors == [("path-ready", "i-1")]


def broken(name, kind):
    path = Path("node", "control_plane", (failed(kind, "the-hop", "It is shut.", "Open it."),))
    return Proof(name, "node", "control_plane", "tcp", (), (path,))


def test_a_machine_behind_a_broken_hop_is_no_second_finding_unless_that_hop_is_ignored():
    stuck = ({"i-1": console(TIMED_OUT)}, {"i-1": "has not joined"})
    proved = [broken("worker-to-controller", "ingress")]
    doctor = Doctor(*stuck, proved=proved)
    assert doctor.errors == [("path-ingress", "the-hop")] and doctor.verdicts["workers-reach"] == "fail"
    assert Doctor(*stuck, proved=proved, ignore_flows=["worker-to-controller"]).errors == [("path-reach", "i-1")]
    assert len(Doctor({"i-1": console(BAD_SUM)}, stuck[1], proved=proved).errors) == 2


def test_a_control_plane_that_does_not_start_is_the_cause_of_what_cannot_reach_it():
    doctor = Doctor(
        {"i-1": console(TIMED_OUT), "i-2": console(DONE, CRASHING)},
        {THE_API: "no answer from the API: refused"},
        machines=[machine("i-1"), machine("i-2", "member")],
        proved=[broken("worker-to-api", "probe")],
    )
    assert doctor.errors == [("path-start", "i-2")]


def test_one_sick_control_plane_node_of_two_hides_no_workers_trouble():
    machines = [machine("i-1"), machine("i-2", "member"), machine("i-3", "member")]
    problems = {"i-1": "has not joined", "i-2": "says: kube-proxy is not running"}
    doctor = Doctor({"i-1": console(DONE, UNREGISTERED)}, problems, machines=machines)
    assert doctor.errors == [("path-start", "i-2"), ("path-register", "i-1")]


def test_a_kubelet_of_kops_is_judged_by_its_own_log():
    finished = {"unit": "kops-configuration.service", "state": "dead", "seconds": 900, "log": ["success"]}
    refused = 'E0101 10:00:00.0  9 kubelet_node_status.go:96] "Unable to register node with API server" err="forbidden"'

    def judged(state, *log):
        link, hop = unit_hop("i-1", finished, {"state": state, "log": log})
        return link, hop.verdict

    assert judged("running", refused) == ("register", "fail")
    assert judged("running", refused, '"Successfully registered node"') == ("start", "pass")
    assert judged("auto-restart", "Error: unknown flag") == ("start", "fail")
