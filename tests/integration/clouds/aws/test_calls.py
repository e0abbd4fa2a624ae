"""Runs read in batches and once, and still see all that was changed by hand."""

from dataclasses import replace

from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.connection import connect
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.machines.templates import listed_versions
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.aws.teardown import machines
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.findings import Findings
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.reading import reading_once
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.preview import preview_run
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.terraform.generate import Generator
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import Lock, NoLock

from support.aws_account import NAME, manifest, quiet
from support.aws_inventory import THIS_RUN, destroy
from support.many_groups import by_action, manifest_with

BUCKET = "fields-state"


def with_groups(count, **cluster):
    return manifest(cluster, **{f"more-{number}": {} for number in range(1, count)})


def preview(account, text):
    settings = replace(account.settings, manifest_text=text)
    account.cloud.clear_calls()
    with reading_once():
        document, _ = preview_run(require_plan(settings), settings, Findings(), quiet)
    return document, by_action(account.cloud.calls())


def test_the_calls_do_not_grow_with_the_groups(account):
    account.prepare(manifest())
    counts = []
    for groups in (2, 6):
        account.apply(with_groups(groups))
        document, calls = preview(account, with_groups(groups))
        assert document["changes"] == document["machines"] == []
        counts.append(calls)
    assert counts[0] == counts[1]
    assert [calls[action] for action in ("sts:GetCallerIdentity", "autoscaling:DescribeAutoScalingGroups")] == [1, 1]

    # The machines now come from a version that is not the latest.
    changed = with_groups(6, kubelet={"maxPods": 57})
    account.apply(changed)
    document, calls = preview(account, changed)
    assert len(document["machines"]) == 7
    assert calls["ec2:DescribeLaunchTemplateVersions"] == 2

    destroy(account, changed)
    calls = by_action(account.cloud.calls())
    assert (calls["ec2:TerminateInstances"], calls["ec2:DescribeInstanceAttribute"], calls["s3:DeleteObjects"]) == (
        1,
        7,
        1,
    )


def test_the_benchmarks_cluster_leaves_room_for_twenty_groups(account, monkeypatch):
    """Each further group costs a plan and Terraform one call, and destroy two."""
    monkeypatch.setattr(machines, "MOST_WORKERS_ASKED", 1)
    account = replace(account, settings=replace(account.settings, cloud_controller=True))
    text = manifest_with(2, 1)
    settings = replace(account.settings, manifest_text=text)
    account.prepare(text)
    account.apply(text)
    __, plan = preview(account, text)
    account.cloud.clear_calls()
    with reading_once():
        Generator(settings, Findings(), True, quiet, lambda store: NoLock()).generate(require_plan(settings))
    terraform = by_action(account.cloud.calls())
    with reading_once():
        destroy(account, text)
    destruction = by_action(account.cloud.calls())
    assert plan["autoscaling:DescribeLifecycleHooks"] == terraform["autoscaling:DescribeLifecycleHooks"] == 6
    assert destruction["ec2:DescribeInstanceAttribute"] == 4
    assert plan.total() + 18 <= 100, plan
    assert terraform.total() + 18 <= 92, terraform
    assert destruction.total() + 2 * 18 <= 200, destruction


def test_a_listing_hides_no_change_by_hand(account):
    text = with_groups(3)
    account.prepare(text)
    account.apply(text)
    s3 = account.client("s3")
    keys = [entry["Key"] for entry in s3.list_objects_v2(Bucket=BUCKET, Prefix=f"{NAME}/igconfig/node/")["Contents"]]
    bodies = [s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() for key in keys]
    s3.put_object(Bucket=BUCKET, Key=keys[0], Body=bodies[0].swapcase())
    s3.delete_object(Bucket=BUCKET, Key=keys[1])
    # As under KMS, the ETag of a file that came in parts is not its MD5.
    place = {"Bucket": BUCKET, "Key": keys[2]}
    place["UploadId"] = s3.create_multipart_upload(**place)["UploadId"]
    part = {"PartNumber": 1, "ETag": s3.upload_part(PartNumber=1, Body=bodies[2], **place)["ETag"]}
    s3.complete_multipart_upload(MultipartUpload={"Parts": [part]}, **place)
    record = account.stored("slipway/groups/nodes.json").replace(b'"node"', b'"edon"')
    s3.put_object(Bucket=BUCKET, Key=f"{NAME}/slipway/groups/nodes.json", Body=record)
    by_hand = {"SourceVersion": "1", "LaunchTemplateData": {"InstanceType": "t3.large"}}
    account.client("ec2").create_launch_template_version(LaunchTemplateName=f"more-1.{NAME}", **by_hand)
    assert set(map(str, account.apply(text, check=True).changes)) == {
        "update state node config of more-1",
        "create state node config of more-2",
        "update state group nodes",
        f"update launch_template more-1.{NAME}",
    }


def test_a_file_that_is_newer_than_the_stores_index_ends_its_use(account):
    account.prepare(manifest())
    settings = replace(account.settings, manifest_text=manifest())
    store = open_cloud(require_plan(settings).cluster, settings).store
    store.put("slipway/first", b"old")
    with reading_once():
        assert store.get("slipway/second") is None
        for path in ("second", "first"):
            account.client("s3").put_object(Bucket=BUCKET, Key=f"{NAME}/slipway/{path}", Body=b"new")
        assert [store.get("slipway/first"), store.get("slipway/second")] == [b"new", b"new"]


def test_other_peoples_templates_cost_no_more_pages_than_they_could_save(account):
    create = account.client("ec2").create_launch_template
    made = [create(LaunchTemplateName=f"number-{n}", LaunchTemplateData={"KeyName": "key"}) for n in range(12)]
    ids = [template["LaunchTemplate"]["LaunchTemplateId"] for template in made]
    aws = connect(account.settings, account.cloud.region)
    account.cloud.faults(page_size=2)
    for wanted, found, pages in ((ids[:6], ids[:6], 3), (ids[-3:], [], 2), (ids[:1], [], 0)):
        account.cloud.clear_calls()
        assert list(listed_versions(aws, wanted)) == found
        assert len(account.cloud.calls()) == pages


def test_nothing_that_was_read_before_a_write_or_the_lock_is_used_after_it(account):
    account.prepare(manifest())
    settings = replace(account.settings, manifest_text=manifest())
    cluster = require_plan(settings).cluster

    def written_by_another(text):
        account.client("s3").put_object(Bucket=BUCKET, Key=f"{NAME}/file", Body=text)

    with reading_once():
        store = open_cloud(cluster, settings).store
        assert store.get("file") is None
        written_by_another(b"1")
        assert store.get("file") is None
        lock = Lock(store, THIS_RUN)
        assert store.get("file") == b"1"
        written_by_another(b"2")
        lock.take()
        assert store.get("file") == b"2"
    with reading_once():
        assert store.get("file") == b"2"
        store.put("file", b"3")
        assert store.get("file") == b"3"
        written_by_another(b"4")
        assert store.get("file") == b"4"
