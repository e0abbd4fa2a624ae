"""Three members through a full database, damaged data, restores that are cut off and a dead member. In order."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from support.etcd_on_hosts import ETCDCTL, MEMBERS, NAME, etcdctl, manifest_with
from support.lab import REPOSITORY, clean_environment, eventually, output_of, playbook_line, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]

MIB = 1 << 20
MAIN = ETCDCTL.format(name="main", port=4001)
OVERWRITE = (
    "data=$(grep -o '/mnt/master-[^\" ]*/etcd' /etc/systemd/system/etcd-main.service | head -1); "
    "dd if=/dev/urandom of=$data/member/snap/db bs=4096 count=4 conv=notrunc"
)


def with_quota(path, mebibytes):
    cluster, *groups = yaml.safe_load_all(path.read_text())
    variable = {"name": "ETCD_QUOTA_BACKEND_BYTES", "value": str(mebibytes * MIB)}
    cluster["spec"]["etcdClusters"][0]["manager"]["env"] = [variable]
    path.write_text(yaml.safe_dump_all([cluster, *groups]))
    return path


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    manifest = with_quota(manifest_with(3, tmp_path_factory.mktemp("manifest") / "cluster.yaml"), 24)
    with running_lab(tmp_path_factory.mktemp("lab"), manifest) as lab:
        lab.site(slipway_timeout=600)
        lab.kubectl("create", "secret", "generic", "kept", "--from-literal=key=value")
        yield lab


def member(lab, index):
    (instance,) = lab.instances(MEMBERS[index])
    return instance


def can_write(lab):
    change = ("annotate", "--overwrite", "secret", "kept", f"written={os.urandom(4).hex()}")
    return lab.shell("kubectl", "--request-timeout=5s", *change).returncode == 0


def fill(lab, key, size=MIB):
    """Write until etcd refuses. `key` may hold the shell's $n."""
    script = f"for n in $(seq 400); do head -c {size} /dev/zero | tr '\\0' x | {MAIN} put {key} >/dev/null; done"
    assert "database space exceeded" in lab.command("exec", member(lab, 0), "sh", "-ec", script).stderr


def assert_rebuilt(lab, instance):
    eventually(
        lambda: "nodeup is done" in lab.journal(instance, "slipway-nodeup").partition("has damaged data")[2], 300
    )
    assert re.search(r"has damaged data .*its log says: \w", lab.journal(instance, "slipway-nodeup"))
    assert len(lab.sh(instance, "ls -d /mnt/master-*/etcd.damaged-*").split()) == 1
    assert etcdctl(lab, instance, "get /registry/secrets/default/kept")["count"] == 1
    assert [peer.get("isLearner") for peer in etcdctl(lab, instance, "member list")["members"]] == [None] * 3


def cut_off_restore(lab, words, number, **variables):
    """Signal the playbook as soon as it has printed these words."""
    line = playbook_line("etcd_restore", slipway_confirm=NAME, **variables)
    command = ["sh", "-c", '. "$0" && exec "$@"', str(lab.home / "env"), *line]
    environment = clean_environment() | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, cwd=REPOSITORY, env=environment, stdout=subprocess.PIPE, text=True) as run:
        assert any(words in printed for printed in run.stdout)
        run.send_signal(number)


def timed_backups(lab):
    found = lab.client("s3").list_objects_v2(Bucket="example-state", Prefix=f"{NAME}/backups/etcd/main/")
    return {entry["Key"] for entry in found.get("Contents", []) if entry["Key"].endswith("timer/_etcd_backup.meta")}


def record(lab):
    stored = lab.client("s3").get_object(Bucket="example-state", Key=f"{NAME}/slipway/etcd/main.json")
    return json.load(stored["Body"])


def back_up(lab):
    return re.search(r"Saved \S+/main/(\S+)", output_of(lab.playbook("etcd_backup")))[1]


def test_the_members_make_room_and_disarm_the_alarm(lab):
    fill(lab, "/rewritten")
    eventually(lambda: can_write(lab), 120)
    for index in range(3):
        assert "Defragmented etcd main" in lab.journal(member(lab, index), "slipway-etcd")


def test_a_running_member_with_damaged_data_is_rebuilt(lab):
    lab.sh(member(lab, 1), OVERWRITE)
    assert_rebuilt(lab, member(lab, 1))


def test_a_restore_that_is_cut_off_before_its_switch_changes_nothing(lab):
    name = back_up(lab)
    lab.kubectl("create", "configmap", "later")
    before = record(lab)
    for number in (signal.SIGINT, signal.SIGKILL):
        cut_off_restore(lab, "Restoring", number, slipway_backup=name)
    taken = timed_backups(lab)
    eventually(lambda: timed_backups(lab) - taken, 120)
    assert record(lab) == before
    assert lab.kubectl("get", "configmap", "later")
    assert not any("Prepared" in lab.journal(member(lab, index), "slipway-etcd") for index in range(3))


def test_a_restore_that_is_cut_off_after_its_switch_is_finished_by_the_next(lab):
    name = back_up(lab)
    lab.kubectl("create", "configmap", "undone")
    cut_off_restore(lab, "Waiting for the members to take up", signal.SIGKILL, slipway_backup=name)
    output_of(lab.playbook("etcd_restore", slipway_confirm=NAME, slipway_backup=name, slipway_timeout=600))
    assert "undone" not in lab.kubectl("get", "configmaps")
    assert can_write(lab)


def test_a_higher_quota_cures_a_full_database_and_a_lower_one_is_refused(lab):
    manifest = Path(lab.settings["slipway_manifest"])

    def is_full_for_good():
        # A defragmentation makes some room again, but too little for the members to disarm the alarm.
        lab.sh(member(lab, 0), f"{MAIN} alarm disarm")
        fill(lab, f"/filler/{os.urandom(4).hex()}/$n", MIB // 8)
        return etcdctl(lab, member(lab, 0), "endpoint status")[0]["Status"]["dbSizeInUse"] > 22.5 * MIB

    eventually(is_full_for_good, 240)
    assert not can_write(lab)
    with_quota(manifest, 64)
    lab.site(slipway_timeout=600)
    eventually(lambda: can_write(lab), 15)

    with_quota(manifest, 16)
    refused = lab.playbook("site")
    assert refused.returncode and "Set ETCD_QUOTA_BACKEND_BYTES" in refused.stdout
    assert can_write(lab)
    with_quota(manifest, 64)
    lab.site(slipway_timeout=600)


def test_a_successor_rebuilds_the_damaged_volume_and_a_backup_needs_only_two_members(lab):
    old = member(lab, 2)
    lab.sh(old, f"systemctl stop slipway-etcd etcd-main; {OVERWRITE}")
    assert back_up(lab)
    assert_rebuilt(lab, lab.replace(MEMBERS[2], old))


def test_the_snapshot_tells_when_its_cluster_was_made(lab):
    s3 = lab.client("s3")
    for file in ("etcd.backup.gz", "_etcd_backup.meta"):
        s3.put_object(
            Bucket="example-state", Key=f"{NAME}/backups/etcd/main/2020-01-01T00:00:00Z-timer/{file}", Body=b""
        )
    # As a cluster of an earlier release has it.
    older = json.dumps({key: value for key, value in record(lab).items() if key != "created"})
    s3.put_object(Bucket="example-state", Key=f"{NAME}/slipway/etcd/main.json", Body=older.encode())
    back_up(lab)
    refused = lab.playbook("etcd_restore", "--check")
    assert refused.returncode and "before that: 2020-01-01T00:00:00Z-timer" in refused.stdout
