"""The state store: what is in it, and what it rules out."""

import email
import gzip
import json
import re
from base64 import b64decode

import pytest
import yaml
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki import certificates as pki
from ansible_collections.slipway.cluster.plugins.module_utils.common.pki.keyset import new_keyset_text, parse_keyset

from support.aws_account import NAME, manifest

BUCKET = {"Bucket": "fields-state"}


def stored_paths(account):
    listed = account.client("s3").list_objects_v2(**BUCKET)["Contents"]
    return sorted(entry["Key"].removeprefix(f"{NAME}/") for entry in listed)


def test_format_1_has_these_paths_and_records(account):
    """Released stores look like this. A change here needs a migration."""
    account.build(manifest())
    assert [re.sub("[0-9a-f]{64}", "HASH", path) for path in stored_paths(account)] == [
        "igconfig/control-plane/member/HASH/nodeupconfig.yaml",
        "igconfig/node/nodes/HASH/nodeupconfig.yaml",
        "pki/private/apiserver-aggregator-ca/keyset.yaml",
        "pki/private/etcd-clients-ca/keyset.yaml",
        "pki/private/etcd-peers-ca-main/keyset.yaml",
        "pki/private/kubernetes-ca/keyset.yaml",
        "pki/private/service-account/keyset.yaml",
        "secrets/slipway-encryption.json",
        "slipway/checksums.json",
        "slipway/cluster.json",
        "slipway/dns-records.json",
        "slipway/groups/member.json",
        "slipway/groups/nodes.json",
        "slipway/nodeup/HASH.pyz",
        "slipway/revisions/000001.json",
        "slipway/ways-in.json",
    ]
    record = json.loads(account.stored("slipway/cluster.json"))
    assert (record["format_version"], record["etcd_members"]) == (1, {"main": {"a": "member"}})
    keyset = yaml.safe_load(account.stored("pki/private/kubernetes-ca/keyset.yaml"))
    (item,) = keyset["spec"]["keys"]
    assert (keyset["kind"], keyset["spec"]["primaryId"]) == ("Keyset", item["id"])
    assert b64decode(item["privateMaterial"]).startswith(b"-----BEGIN RSA PRIVATE KEY-----")
    assert str(pki.load_certificate(b64decode(item["publicMaterial"])).serial_number) == item["id"]


def test_a_changed_config_is_stored_beside_the_old_one_and_the_keys_stay(account):
    account.build(manifest())
    before = {path: account.stored(path) for path in stored_paths(account) if not path.startswith("slipway/")}
    account.converge(manifest({"sysctlParameters": ["fs.file-max=9"]}))
    assert {path: account.stored(path) for path in before} == before
    assert sum(path.startswith("igconfig/node/") for path in stored_paths(account)) == 2


def test_no_private_key_leaves_the_store(account):
    outcome = account.build(manifest())
    user_data = [b64decode(account.template(name)["UserData"]) for name in ("nodes", "member.masters")]
    assert all(len(text) < 16384 for text in user_data)
    plain = [gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text for text in user_data]
    assert "PRIVATE KEY" not in repr([outcome.changes, outcome.nodes, plain])


def test_user_data_keeps_a_users_parts_whole_beside_its_own_script(account):
    parts = {"odd.sh": "#!/bin/sh\necho é\n--MIMEBOUNDARY--\n", "long.sh": "#!/bin/sh\n" + "echo hello\n" * 2000}
    listed = [{"name": name, "type": "text/x-shellscript", "content": content} for name, content in parts.items()]
    account.build(manifest(nodes={"additionalUserData": listed}))
    message = email.message_from_bytes(gzip.decompress(b64decode(account.template("nodes")["UserData"])))
    found = {part.get_filename(): part.get_payload(decode=True).decode() for part in message.get_payload()}
    assert "NodeupConfigHash" in found.pop("nodeup.sh")
    assert found == parts


def test_a_cluster_whose_keys_are_lost_gets_no_new_ones(account):
    account.build(manifest())
    account.client("s3").delete_object(**BUCKET, Key=f"{NAME}/pki/private/kubernetes-ca/keyset.yaml")
    assert account.refusals(manifest()) == [("spec.configBase", "lost-keys")]
    assert account.refusals(manifest({"configBase": "s3://fields-state/elsewhere"})) == [
        ("spec.configBase", "lost-keys")
    ]


@pytest.mark.parametrize(
    ("path", "content", "advice"),
    [
        ("slipway/cluster.json", {"format_version": 2}, "Upgrade slipway.cluster"),
        ("slipway/cluster.json", {"format_version": 1, "cluster": "other"}, "belongs to the cluster other"),
        ("slipway/cluster.json", [1], "is damaged"),
        ("config", {}, "kOps manages"),
        ("pki/private/kubernetes-ca/keyset.yaml", {}, "is damaged"),
    ],
)
def test_a_store_that_is_not_this_clusters_to_use_is_left_alone(account, path, content, advice):
    account.prepare(manifest())
    account.client("s3").put_object(**BUCKET, Key=f"{NAME}/{path}", Body=json.dumps(content).encode())
    with pytest.raises(SlipwayError, match=advice):
        account.apply(manifest())
    assert account.writes() == []


def test_what_cannot_change_in_a_running_cluster_is_refused(account):
    account.build(manifest())
    changed = manifest({"kubernetesVersion": "1.36.0", "serviceClusterIPRange": "100.72.0.0/13"})
    assert account.refusals(changed) == [
        ("spec.kubernetesVersion", "unchangeable"),
        ("spec.serviceClusterIPRange", "unchangeable"),
    ]
    assert account.converge(manifest({"kubernetesVersion": "1.34.4"})).changes


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("action", ["ec2:CreateSubnet", "iam:CreateRole", "ec2:CreateLaunchTemplate", "s3:PutObject"])
def test_a_run_that_is_cut_off_is_finished_by_the_next(account, action, when):
    account.prepare(manifest())
    account.cloud.faults(fail_call=1, fail_action=action, fail_when=when, fail_code="InvalidAction")
    with pytest.raises(SlipwayError):
        account.apply(manifest())
    account.cloud.faults()
    account.converge(manifest())
    assert account.named("describe_subnets", f"a.{NAME}") and account.instance_id("nodes")


def test_a_keysets_primary_and_bundle_follow_kops_rules():
    items = [yaml.safe_load(new_keyset_text("ca"))["spec"]["keys"][0] for _ in range(3)]
    for item, keypair_id in zip(items, ("100", "99", "101"), strict=True):
        item["id"] = keypair_id
    items[2]["distrustTimestamp"] = "2024-01-01T00:00:00Z"
    keyset = parse_keyset("ca", yaml.safe_dump({"spec": {"primaryId": "101", "keys": items}}).encode())
    assert keyset.primary_id == "100"
    assert keyset.bundle.encode() == b64decode(items[1]["publicMaterial"]) + b64decode(items[0]["publicMaterial"])
