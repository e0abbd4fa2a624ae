"""The doctor reads in batches and once, and still sees all that was changed by hand."""

from dataclasses import replace

from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.reading import reading_once
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.doctor.diagnosis import doctor_document
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.variables.memory import recall

from support.aws_account import NAME, manifest, quiet
from support.diagnosis import BUCKET
from support.many_groups import by_action, manifest_with


def examine(account, text):
    findings = Findings()
    account.cloud.clear_calls()
    with reading_once():
        doctor_document(recall(replace(account.settings, manifest_text=text, probe_hosts=False)), findings, quiet)
    return [str(error) for error in findings.errors], by_action(account.cloud.calls())


def test_the_benchmarks_cluster_takes_forty_calls(account):
    # With fewer workers, every machine's console is read.
    text = manifest_with(1, 6)
    account.prepare(text)
    account.apply(text)
    errors, calls = examine(account, text)
    assert errors == []
    # The benchmark also has a key pair to look for.
    assert calls.total() + 1 <= 40, calls


def test_groups_cost_no_download_until_their_files_are_changed_by_hand(account):
    text = manifest(like={}, tainted={"taints": ["a=b:NoSchedule"]}, tuned={"kubelet": {"maxPods": 57}})
    account.prepare(text)
    account.apply(text)
    errors, calls = examine(account, text)
    assert errors == []
    # The cluster's record, its revision, and the control plane's config.
    assert calls["s3:GetObject"] == 3

    s3 = account.client("s3")
    listed = s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{NAME}/igconfig/node/")["Contents"]
    like, __, tainted, __ = (entry["Key"] for entry in listed)
    s3.delete_object(Bucket=BUCKET, Key=like)
    s3.put_object(Bucket=BUCKET, Key=tainted, Body=s3.get_object(Bucket=BUCKET, Key=tainted)["Body"].read() + b"\n")
    record = account.stored("slipway/groups/tuned.json").replace(f'    "nodes.{NAME}"'.encode(), b'"another"')
    s3.put_object(Bucket=BUCKET, Key=f"{NAME}/slipway/groups/tuned.json", Body=record)
    told = " ".join(examine(account, text)[0])
    assert f"{like.removeprefix(f'{NAME}/')} does not exist" in told
    assert f"{tainted.removeprefix(f'{NAME}/')} has the hash" in told
    assert f"tuned has the role nodes.{NAME}" in told


def test_an_archived_config_is_not_taken_for_one_that_workers_can_read(account):
    text = manifest()
    account.prepare(text)
    account.apply(text)
    before = examine(account, text)[1]["s3:GetObject"]
    s3 = account.client("s3")
    (key,) = (entry["Key"] for entry in s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{NAME}/igconfig/node/")["Contents"])
    s3.copy_object(Bucket=BUCKET, Key=key, CopySource={"Bucket": BUCKET, "Key": key}, StorageClass="GLACIER")
    assert examine(account, text)[1]["s3:GetObject"] > before
