"""The workflow of playbooks/awx.yml as separate jobs, on the newest ansible-core. The tests run in order."""

import json

import pytest
import yaml

from integration.awx.jobs import Runner
from support.aws_account import NAME, PRIVATE_SUBNETS, manifest
from support.lab import REPOSITORY, output_of, running_lab

pytestmark = pytest.mark.hosts

CLUSTER = {
    "subnets": PRIVATE_SUBNETS,
    "api": {"loadBalancer": {"class": "Network", "type": "Public"}},
    "sshAccess": ["198.51.100.0/24"],
    "fileAssets": [{"name": "note", "path": "/etc/note", "content": "{{ hunter2 }}"}],
}


def text(**more):
    return manifest(CLUSTER | more, bastions={"role": "Bastion", "subnets": ["utility-a"]})


def saved_on_the_apply_template():
    (play,) = yaml.safe_load((REPOSITORY / "playbooks/awx.yml").read_text().replace("!unsafe", ""))
    return next(job["variables"] for job in play["vars"]["awx_jobs"] if job["name"] == "apply")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awx")
    (folder / "cluster.yaml").write_text(text())
    with running_lab(folder / "lab", folder / "cluster.yaml") as lab:
        yield lab


@pytest.fixture(scope="module")
def runner(lab):
    return Runner(lab)


@pytest.fixture(scope="module")
def planned(runner):
    job = runner.job("playbooks/plan.yml", answers={"slipway_manifest_text": text()})
    output_of(job.done)
    return job.artifacts


def apply(runner, planned, *options, **more):
    answers = {**planned, "slipway_manifest_text": text(**more)}
    return runner.job("playbooks/site.yml", *options, answers=answers, saved=saved_on_the_apply_template())


def test_apply_refuses_another_manifest_than_the_approved_one_and_a_check_job_writes_nothing(lab, runner, planned):
    assert {"action": "create", "kind": "vpc", "name": NAME} in planned["slipway_plan_result"]["changes"]
    # This changes the node config, and nothing in the list of changes.
    assert "no longer the plan" in apply(runner, planned, sysctlParameters=["vm.swappiness=1"]).done.stdout
    assert "no longer the plan" in apply(runner, {}).done.stdout
    output_of(apply(runner, planned, "--check --diff").done)
    assert [call for call in lab.control("GET", "calls") if call["write"]] == []


def test_the_approved_plan_is_applied_once_and_validates(lab, runner, planned):
    applied = apply(runner, planned, "--become --diff")
    assert "all 2 nodes are Ready" in output_of(applied.done)
    assert applied.artifacts["slipway_site_result"]["changes"] == planned["slipway_plan_result"]["changes"]
    assert lab.sh(lab.instances("nodes")[0], "cat /etc/note") == "{{ hunter2 }}"
    assert "hunter2" not in json.dumps([planned, applied.artifacts]) + applied.done.stdout

    validated = runner.job("playbooks/validate.yml", answers={"slipway_manifest_text": text()})
    output_of(validated.done)
    assert {node["name"] for node in validated.artifacts["slipway_validate_result"]["nodes"]} == {
        *lab.instances("member"),
        *lab.instances("nodes"),
    }
    assert "no longer the plan" in apply(runner, planned).done.stdout


def test_a_stored_inventory_reaches_private_hosts_in_a_later_job_and_checks_their_keys(lab, runner):
    hosts = json.dumps(yaml.safe_load(output_of(runner.inventory(text()))))
    assert output_of(runner.job("ping.yml", answers={}, hosts=hosts).done).count("ok=1") == 3
    (worker,) = lab.instances("nodes")
    unknown = hosts.replace(f"HostKeyAlias {worker}", "HostKeyAlias other")
    assert "Host key verification failed" in runner.job("ping.yml", answers={}, hosts=unknown).done.stdout
