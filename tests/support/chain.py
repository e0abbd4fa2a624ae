"""Ways to break a link of a worker's join that work on any cloud, and the doctor's word on them."""

import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from support.diagnosis import self_signed
from support.lab import Lab, eventually

KUBE_ENV = "/opt/kops/conf/kube_env.yaml"
NO_NEW_NODES = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-new-nodes}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [nodes]}]
  validations: [{expression: "false", message: the cluster is full}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-new-nodes}
spec: {policyName: no-new-nodes, validationActions: [Deny]}
"""
TAINT = "node.cloudprovider.kubernetes.io/uninitialized"


@dataclass
class Ward:
    """A healthy cluster on lab hosts. What a fault does to it is undone by `undo`."""

    lab: Lab
    plan_file: Path
    control_plane_group: str
    worker_group: str = "nodes"
    undo: ExitStack = field(default_factory=ExitStack)

    @property
    def member(self) -> str:
        return self.lab.instances(self.control_plane_group)[0]

    @property
    def worker(self) -> str:
        return self.lab.instances(self.worker_group)[0]

    def doctor(self, **variables: object) -> list[dict[str, str]]:
        """Return the errors, each with the link of the first flow that it fails. No machine counts as young."""
        self.plan_file.unlink(missing_ok=True)
        done = self.lab.playbook("doctor", **{"slipway_plan_file": self.plan_file, "slipway_timeout": 1, **variables})
        plan = json.loads(self.plan_file.read_text())
        links = {flow["name"]: flow["link"] for flow in plan["flows"]}
        errors = [finding for finding in plan["findings"] if finding["severity"] == "error"]
        assert bool(done.returncode) == bool(errors), done.stdout[-3000:]
        for error in errors:
            error["link"] = links.get(error["message"].rpartition("(Fails: ")[2].rstrip(".)").partition(",")[0], "")
        return errors

    def assert_found(self, link: str, *words: str, **variables: object) -> None:
        """Assert that the doctor has one finding, that it is about this link, and that it has the words."""
        errors = self.doctor(**variables)
        assert [error["link"] for error in errors] == [link], errors
        assert all(word in f"{errors[0]['field']} {errors[0]['message']}" for word in words), errors

    @contextmanager
    def healing(self) -> Iterator[None]:
        """Undo the faults, and assert that the doctor then finds nothing."""
        try:
            with self.undo:
                yield
        finally:
            machines = [*self.lab.instances(self.control_plane_group), *self.lab.instances(self.worker_group)]
            self.lab.await_ready(*machines)
            eventually(lambda: self.lab.playbook("validate", slipway_timeout=120).returncode == 0, 240)
            for machine in machines:
                self.report(machine)
        assert self.doctor() == []

    def harm(self, machine: str, script: str, undo: str) -> None:
        self.undo.callback(self.lab.sh, machine, undo)
        self.lab.sh(machine, script)

    def report(self, machine: str) -> None:
        """Do now what the machine's timer does within a minute."""
        self.lab.sh(machine, "systemctl start slipway-report")

    def await_words(self, machine: str, words: str) -> None:
        """Wait until the machine has put the words on its console."""
        script = "systemctl start slipway-report; journalctl --boot --output=cat --identifier=nodeup --lines=3"
        eventually(lambda: words in self.lab.command("exec", machine, "sh", "-c", script).stdout, 180)

    def stop_ssh(self, machine: str) -> None:
        self.harm(machine, "systemctl stop ssh", "systemctl start ssh")

    def start_afresh(self, machine: str) -> None:
        """Make a worker join as a new machine would: with no Node, nodeup, config or certificate."""
        self.lab.sh(
            machine,
            "rm -rf /run/slipway; "
            "systemctl stop slipway-nodeup slipway-watch slipway-report.timer kubelet kube-proxy; cd /var/lib/slipway; "
            "rm -rf in-service reporter.pyz done/slipway-report.timer done/slipway-watch.service; "
            "rm -f /srv/kubernetes/kube*.crt /opt/kops/bin/nodeup /opt/kops/conf/nodeupconfig.yaml",
        )
        self.lab.kubectl("delete", "node", machine, "--ignore-not-found")
        self.lab.sh(machine, "systemctl start slipway-nodeup")

    def edit_kube_env(self, machine: str, statement: str) -> None:
        program = (
            f"import yaml; e = yaml.safe_load(open({KUBE_ENV!r})); {statement}; yaml.dump(e, open({KUBE_ENV!r}, 'w'))"
        )
        undo = f"mv {KUBE_ENV}.kept {KUBE_ENV}; systemctl restart slipway-nodeup"
        self.harm(machine, f"cp {KUBE_ENV} {KUBE_ENV}.kept; python3 -c {shlex.quote(program)}", undo)

    def add_bad_flag(self, machine: str, unit: str) -> None:
        file = f"/etc/systemd/system/{unit}.service"
        restart = f"systemctl daemon-reload; systemctl restart {unit}"
        self.harm(
            machine,
            f"sed -i 's/^ExecStart=[^ ]*/& --poison/' {file}; {restart}",
            f"sed -i 's/ --poison//' {file}; {restart}",
        )
        self.await_words(machine, f"{unit} keeps restarting")

    def refuse_new_nodes(self) -> None:
        self.undo.callback(self.lab.kubectl, "delete", "--filename=-", text=NO_NEW_NODES)
        self.lab.kubectl("apply", "--filename=-", text=NO_NEW_NODES)
        trial = ("kubectl", "create", "--dry-run=server", "--filename=-")
        node = json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "trial"}})
        eventually(lambda: self.lab.shell(*trial, text=node).returncode)


def boot_with_a_nodeup_that_nobody_has(ward: Ward) -> None:
    worker = ward.worker
    ward.stop_ssh(worker)
    ward.edit_kube_env(worker, "e['Slipway']['nodeup']['sha256'] = '0' * 64")
    ward.start_afresh(worker)
    ward.await_words(worker, "cannot fetch nodeup")
    ward.assert_found("boot", worker, "Its console says", "does not have the hash")


def reach_past_the_machines_own_firewall(ward: Ward) -> None:
    worker = ward.worker
    rule = "OUTPUT --protocol tcp --dport 3988 --jump REJECT"
    ward.stop_ssh(worker)
    ward.harm(worker, f"iptables --insert {rule}", f"iptables --delete {rule}")
    ward.start_afresh(worker)
    ward.await_words(worker, "Connection refused")
    ward.assert_found("reach", worker, ":3988", "Connection refused")


def identify_with_another_clusters_ca(ward: Ward) -> None:
    worker = ward.worker
    ward.stop_ssh(worker)
    ward.edit_kube_env(worker, f"e['ConfigServer']['CACertificates'] = {self_signed('another-ca', 9)[0]!r}")
    ward.start_afresh(worker)
    ward.await_words(worker, "TLS: ")
    ward.assert_found("identify", worker, "TLS: ")


def start_a_kubelet_with_a_bad_flag(ward: Ward) -> None:
    worker = ward.worker
    ward.add_bad_flag(worker, "kubelet")
    words = (worker, "kubelet keeps restarting", "unknown flag: --poison")
    ward.assert_found("start", *words)
    ward.assert_found("start", "Its console says", *words, slipway_probe_hosts=False)


def start_an_api_server_with_a_bad_flag(ward: Ward) -> None:
    member = ward.member
    ward.add_bad_flag(member, "kube-apiserver")
    words = (member, "kube-apiserver keeps restarting", "unknown flag: --poison")
    ward.assert_found("start", *words)
    ward.stop_ssh(member)
    ward.assert_found("start", "Its console says", *words)


def register_against_an_admission_policy(ward: Ward) -> None:
    worker = ward.worker
    ward.refuse_new_nodes()
    ward.start_afresh(worker)
    ward.await_words(worker, "the cluster is full")
    ward.assert_found("register", worker, "nodeup's log says", "the cluster is full")
    ward.stop_ssh(worker)
    ward.assert_found("register", worker, "Its console says", "the cluster is full")
    waited = " ".join(ward.lab.playbook("validate", slipway_timeout=1).stdout.split())
    assert f"Stuck at register: {worker}" in waited and "the cluster is full" in waited


def register_again_after_the_node_is_deleted(ward: Ward) -> None:
    worker = ward.worker
    ward.undo.callback(ward.lab.sh, worker, "systemctl restart kubelet")
    ward.lab.kubectl("delete", "node", worker)
    ward.await_words(worker, "has not registered")
    ward.assert_found("register", worker, "has not registered", "Node was deleted", slipway_probe_hosts=False)


def ready_with_no_network_plugin(ward: Ward) -> None:
    worker = ward.worker
    ward.harm(
        worker,
        "mkdir /etc/cni/kept; mv /etc/cni/net.d/* /etc/cni/kept",
        "cp /etc/cni/kept/* /etc/cni/net.d; rm -r /etc/cni/kept",
    )
    ward.await_words(worker, "NetworkPluginNotReady")
    ward.assert_found("ready", worker, "NetworkPluginNotReady", "network plugin's pod")
    ward.assert_found("ready", worker, "Its console says", "NetworkPluginNotReady", slipway_probe_hosts=False)


def ready_with_the_uninitialised_taint(ward: Ward) -> None:
    worker = ward.worker
    ward.stop_ssh(worker)
    ward.undo.callback(ward.lab.kubectl, "taint", "node", worker, f"{TAINT}-")
    ward.lab.kubectl("taint", "node", worker, f"{TAINT}=true:NoSchedule")
    ward.assert_found("ready", worker, TAINT)


FAULTS: list[Callable[[Ward], None]] = [
    boot_with_a_nodeup_that_nobody_has,
    reach_past_the_machines_own_firewall,
    identify_with_another_clusters_ca,
    start_a_kubelet_with_a_bad_flag,
    start_an_api_server_with_a_bad_flag,
    register_against_an_admission_policy,
    register_again_after_the_node_is_deleted,
    ready_with_no_network_plugin,
    ready_with_the_uninitialised_taint,
]
