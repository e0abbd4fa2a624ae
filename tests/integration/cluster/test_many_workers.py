"""One control-plane node and eleven workers: the fewest whose batches, of 1, 4 and 6, pass Ansible's five forks."""

import re

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract.report import NO_REPORT, Report

from integration.cluster.cluster import running_cluster
from support.lab import eventually

pytestmark = [pytest.mark.hosts, pytest.mark.long]

WORKERS = {"nodes:minSize": 11, "nodes:maxSize": 11}
SPOILT = "/var/tmp/spoilt"
PYTHON = "/usr/local/bin/chosen-python"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("workers"), WORKERS, "cluster.yaml") as running:
        yield running


def last_run(cluster, worker):
    """Return when nodeup's last run began and ended."""
    log = cluster.lab.sh(worker, "journalctl --output=short-unix --identifier=nodeup")
    return [
        float(re.findall(rf"^(\S+) .* nodeup {words}", log, re.MULTILINE)[-1]) for words in ("has started", "is done")
    ]


def report_on_node(cluster, name):
    return Report.parse(
        cluster.lab.kubectl("get", "node", name, "--output=jsonpath={.metadata.annotations.slipway/report}")
    )


def test_batches_grow_past_the_forks_and_log_in_as_ansible_would(cluster):
    workers = cluster.workers
    script = f"#!/bin/sh\necho $SUDO_USER >{PYTHON}.log\nexec /usr/bin/python3\n"
    for worker in workers:
        cluster.lab.sh(worker, f"printf '{script}' >{PYTHON}; chmod 755 {PYTHON}")
    # Only Ansible's own plugin can take these flags, so this machine gets the role.
    inventory = cluster.file.with_name("inventory")
    inventory.write_text(f"{workers[1]} ansible_become_flags='-H -n'\n")
    cluster.change({"nodes:kubelet.maxPods": 77})
    output = cluster.succeed(
        "site", "--forks=5", f"--inventory={inventory}", ansible_python_interpreter=PYTHON, ansible_user="admin"
    )
    assert [name for name in workers if f"ok: [localhost -> {name}]" in output] == workers[:2]
    assert {cluster.lab.sh(worker, f"cat {PYTHON}.log") for worker in workers} == {"admin"}
    runs = [last_run(cluster, worker) for worker in workers]
    at_once = [sum(start <= moment <= end for start, end in runs) for moment, __ in runs]
    print("Seconds of each run of nodeup:", [[round(time - runs[0][0]) for time in run] for run in runs])
    assert [max(batch) for batch in (at_once[:1], at_once[1:5], at_once[5:])] == [1, 3, 6]


def test_a_failure_in_a_batch_is_undone_and_named_and_no_later_batch_starts(cluster):
    workers = cluster.workers
    failing = workers[2:4]
    configs = {worker: cluster.config_of(worker) for worker in workers}
    untouched = [last_run(cluster, worker) for worker in workers[5:]]
    for worker in failing:
        cluster.lab.sh(worker, f"touch {SPOILT}")
    hook = {"name": "choosy", "manifest": f"Type=oneshot\nExecStart=/usr/bin/test ! -e {SPOILT}\n"}
    cluster.write({"nodes:hooks": [hook]})
    output = cluster.fail("site", "--forks=5")
    print(output[-1500:])
    assert sorted(re.findall(r"did not turn healthy on (i-\w+)", output)) == failing
    assert "No further machine was changed" in output
    changed = [worker for worker in workers if cluster.config_of(worker) != configs[worker]]
    assert changed == [*workers[:2], workers[4]]
    assert all(worker in output.rpartition("last good config back")[2] for worker in changed)
    assert [last_run(cluster, worker) for worker in workers[5:]] == untouched
    assert set(workers) <= cluster.lab.ready_nodes()
    cluster.write()
    cluster.succeed("site")
    assert {worker: cluster.config_of(worker) for worker in workers} == configs


def test_a_machine_that_loses_what_it_reports_with_says_so_within_seconds_and_is_repaired(cluster):
    faults = {
        f"rm {paths.PKI}/kubelet.key": "kubelet.key",
        f"echo >{paths.PKI}/kubelet.crt": "kubelet.crt",
        f"rm {paths.NODE_CONFIG}": paths.NODE_CONFIG,
        f"rm {paths.KUBE_ENV}": paths.KUBE_ENV,
        f"rm {paths.STATE}/reporter.pyz": NO_REPORT,
        f"rm -r {paths.STATE}/*.json {paths.REPORTER} {paths.STATE}/reporter.pyz {paths.STATE}/watch*": NO_REPORT,
        "systemctl stop slipway-watch": "slipway-watch is not running",
        "systemctl stop slipway-report.timer": "slipway-report.timer is not running",
        "systemctl stop slipway-report.timer slipway-watch": "slipway-watch is not running",
    }
    harmed = dict(zip(cluster.workers, faults, strict=False))
    for worker, script in harmed.items():
        cluster.lab.sh(worker, script)
        eventually(lambda name=worker: faults[harmed[name]] in report_on_node(cluster, name).text(), 25)
    cluster.succeed("site")
    for worker in harmed:
        report = report_on_node(cluster, worker)
        assert (report.problems, report.altered, report.state) == ([], [], "done")
    # A visit would fail the run.
    cluster.succeed("site", slipway_ssh_proxy_command="false")


def test_a_run_with_nothing_to_do_finds_a_stopped_sshd_only_if_it_uses_ssh(cluster):
    worker = cluster.workers[0]
    cluster.lab.sh(worker, "systemctl stop ssh")
    eventually(lambda: report_on_node(cluster, worker).sshd, 25)
    assert f"{worker}: SSH does not reach it" in cluster.fail("site")
    cluster.succeed("site", slipway_use_ssh=False)
    cluster.lab.sh(worker, "systemctl start ssh")
    eventually(lambda: not report_on_node(cluster, worker).sshd, 25)
