"""The playbooks as a user runs them, against the cloud API alone."""

import json
from base64 import b64decode

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.certificates import time_left

from support.aws_account import NAME, manifest
from support.lab import changed_counts, execute, output_of, playbook_line


@pytest.fixture
def play(account, tmp_path):
    def run(name, text, *options, environment=None, **variables):
        (tmp_path / "given.yaml").write_text(text)
        usual = {
            "slipway_manifest": tmp_path / "given.yaml",
            "slipway_file_mirror": account.settings.file_mirror,
            "slipway_work_dir": tmp_path,
            "slipway_kubeconfig": tmp_path / "kubeconfig",
            "slipway_cloud_only": True,
        }
        account.cloud.clear_calls()
        line = playbook_line(name, *options, **{**usual, **variables})
        return execute(line, {**account.cloud.environment, **(environment or {})})

    return run


@pytest.mark.parametrize(
    ("cluster", "options", "message"),
    [
        ({}, {"slipway_manifest": "nowhere.yaml"}, "nowhere.yaml: No such file or directory. Correct slipway_manifest"),
        ({"sshAcces": []}, {}, "Did you mean sshAccess?"),
        ({}, {"environment": {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}}, "No AWS credentials were found"),
        ({"dnsZone": "Z0MISSING"}, {}, "There is no public hosted zone with the id Z0MISSING"),
        ({"configBase": "s3://missing-bucket/x"}, {}, "The bucket missing-bucket does not exist"),
        ({}, {"slipway_delivery": "pull"}, "slipway_delivery is 'pull'; choose both or push"),
        ({}, {"slipway_delivery": "push"}, "the cluster has no SSH key"),
    ],
)
def test_bad_input_gets_one_clear_message_before_anything_is_created(account, play, cluster, options, message):
    account.prepare(manifest())
    done = play("site", manifest(cluster), **options)
    assert done.returncode == 2
    assert message in " ".join(done.stdout.split())
    assert "Traceback" not in done.stdout + done.stderr
    assert account.writes() == []


def test_an_online_plan_lists_what_a_run_would_change(account, play, tmp_path):
    account.prepare(manifest())
    assert f"create vpc {NAME}" in output_of(play("plan", manifest()))
    plan = json.loads((tmp_path / NAME / "plan.json").read_text())
    assert {"action": "create", "kind": "vpc", "name": NAME} in plan["changes"]
    assert account.writes() == []


def test_the_plan_file_is_written_when_the_account_is_at_fault(play, tmp_path):
    assert play("plan", manifest(), slipway_plan_file=tmp_path / "plan.json").returncode == 2
    plan = json.loads((tmp_path / "plan.json").read_text())
    assert {finding["code"] for finding in plan["findings"]} >= {"zone", "image", "store"}
    assert len(plan["instance_groups"]) == 2


def test_braces_in_a_manifest_given_as_text_stay_text(play, tmp_path):
    text = manifest(nodes={"machineType": "{{ 6 * 7 }}"})
    play("plan", "", slipway_manifest=None, slipway_manifest_text=text, slipway_offline=True)
    plan = json.loads((tmp_path / NAME / "plan.json").read_text())
    assert plan["instance_groups"][1]["machine_type"] == "{{ 6 * 7 }}"


def test_the_kubeconfig_is_merged_private_and_short_lived(account, play, tmp_path):
    account.build(manifest())
    path = tmp_path / "kubeconfig"
    theirs = {"name": "other", "cluster": {"server": "https://other.example.com"}}
    path.write_text(yaml.safe_dump({"clusters": [theirs], "preferences": {"colors": True}}))
    output = output_of(play("kubeconfig", manifest(), "-vvv"))
    config = yaml.safe_load(path.read_text())
    assert (config["clusters"][0], config["preferences"], config["current-context"]) == (theirs, {"colors": True}, NAME)
    assert config["clusters"][1]["cluster"]["server"] == f"https://api.{NAME}"
    user = config["users"][0]["user"]
    assert 17 < time_left(b64decode(user["client-certificate-data"])).total_seconds() / 3600 <= 18
    assert path.stat().st_mode & 0o777 == 0o600
    assert user["client-key-data"] not in output
    assert changed_counts(output_of(play("kubeconfig", manifest()))) == {"localhost": 0}

    path.write_text("clusters: [broken")
    assert "left as it is" in " ".join(play("kubeconfig", manifest()).stdout.split())
    assert path.read_text() == "clusters: [broken"


def test_a_secret_in_the_manifest_is_in_no_log_or_diff(account, play):
    secret = {"name": "token", "path": "/etc/token", "content": "hunter2-in-a-file"}
    part = {"name": "setup.sh", "type": "text/x-shellscript", "content": "echo hunter2-in-user-data"}
    text = manifest({"fileAssets": [secret]}, nodes={"additionalUserData": [part]})
    account.prepare(text)
    done = play("site", text, "-vvv", "--diff")
    assert "config_file" in output_of(done)
    assert "hunter2" not in done.stdout + done.stderr


def test_no_key_of_a_cluster_that_is_terraforms_is_rotated(account, play):
    account.build(manifest())
    before = account.stored("pki/private/kubernetes-ca/keyset.yaml")
    given = {"slipway_cloud_by": "terraform", "slipway_cloud_only": False, "slipway_cloud_controller": False}
    done = play("rotate", manifest(), slipway_rotate="authorities", **given)
    assert "Terraform has this cluster's" in " ".join(done.stdout.split())
    assert account.stored("pki/private/kubernetes-ca/keyset.yaml") == before
