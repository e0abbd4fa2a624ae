"""The backups in a store: the manifest's policy, retention, and which one a restore takes."""

import gzip
import json
import time
from dataclasses import replace
from hashlib import sha256
from types import SimpleNamespace
from uuid import uuid4

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import backups
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.backups import DAY, HOUR, Backup
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.etcd.catalog import Catalog
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.validate.backup_freshness import (
    overdue_backups,
)

from support.planning import example_with

MAIN, EVENTS = "backups/etcd/main", "backups/etcd/events"
BASE = "s3://example-state/demo.example.com"
NOW = 20_000 * DAY
WHOLE = gzip.compress(b"pages" + sha256(b"pages").digest())


def choose_backups(store, cluster, name):
    return Catalog(store, cluster).choose(name)


def planned_with(**fields):
    return example_with(set={f"spec.etcdClusters[0].{path}": value for path, value in fields.items()})


def retention(hourly, daily):
    name = "ETCD_MANAGER_{}_BACKUPS_RETENTION"
    return [{"name": name.format("HOURLY"), "value": hourly}, {"name": name.format("DAILY"), "value": daily}]


@pytest.mark.parametrize(
    ("fields", "differences", "warned"),
    [
        ({}, {}, False),
        ({"manager.backupInterval": "1h30m"}, {"interval": 5400}, False),
        ({"manager.backupInterval": "5s"}, {"interval": 60}, True),
        ({"manager.backupRetentionDays": 3}, {"hourly": 3 * DAY, "daily": 3 * DAY}, False),
        ({"manager.env": retention("36h", "1y")}, {"hourly": 36 * HOUR, "daily": 365 * DAY}, False),
        ({"backups.backupStore": f"{BASE}/backups/etcd-main/"}, {"folder": "backups/etcd-main"}, False),
        ({"backups.backupStore": f"{BASE}/pki"}, {}, True),
        ({"backups.backupStore": f"{BASE}/backups/../pki"}, {}, True),
        ({"backups.backupStore": "s3://other/backups/main"}, {}, True),
    ],
)
def test_the_manifest_sets_the_policy(fields, differences, warned):
    planned = planned_with(**fields)
    usual = {"folder": MAIN, "interval": 900, "hourly": 7 * DAY, "daily": 90 * DAY}
    assert vars(planned.plan.cluster.components.etcd_backups["main"]) == usual | differences
    assert any("etcdClusters" in field for field in planned.warnings) == warned


@pytest.mark.parametrize(
    "fields",
    [
        {"manager.backupRetentionDays": -1},
        {"manager.env": retention("soon", "1y")},
        {"backups.backupStore": f"{BASE}/{EVENTS}"},
    ],
)
def test_a_faulty_policy_is_an_error(fields):
    assert any("etcdClusters" in field for field in planned_with(**fields).errors)


def test_thinning_as_time_goes_by_leaves_one_an_hour_and_then_one_a_day():
    asked = Backup(NOW - 4 * DAY + 100, backups.ON_REQUEST)
    kept = [asked]
    for now in range(NOW - 8 * DAY, NOW + 1, 900):
        kept = sorted([*kept, Backup(now, backups.BY_TIMER)])
        kept = sorted(set(kept) - set(backups.outdated(kept, now, DAY, 5 * DAY)))
    assert asked in kept
    ages = {NOW - backup.time for backup in kept if backup != asked}
    assert ages == {*range(0, HOUR, 900), *range(HOUR, DAY, HOUR), *range(DAY, 6 * DAY, DAY)}


def test_pruning_spares_the_newest_and_what_is_no_backup(tmp_path):
    store, (older, newest) = FolderStore(tmp_path), (Backup(second, backups.BY_TIMER) for second in (1, 2))
    for backup in (older, newest):
        backups.add_backup(store, MAIN, backup, WHOLE, "3.5.1", 1)
    uploading = Backup(NOW, backups.BY_TIMER).path(MAIN, backups.DATA)
    spared = [uploading, f"{MAIN}/control/etcd-cluster-spec", f"{MAIN}/2020-13-01T00:00:00Z-1/{backups.META}"]
    for path in (*spared, Backup(3, backups.BY_TIMER).path(MAIN, backups.DATA)):
        store.put(path, b"")
    backups.prune(store, MAIN, NOW, DAY, DAY)
    assert set(store.list(MAIN)) == {*spared, newest.path(MAIN, backups.DATA), newest.path(MAIN, backups.META)}


@pytest.fixture(scope="module")
def cluster():
    return example_with().plan.cluster


def test_a_restore_takes_etcd_managers_backups_and_the_nearest_events(cluster, tmp_path):
    store = FolderStore(tmp_path)
    with pytest.raises(SlipwayError, match="There is no backup"):
        choose_backups(store, cluster, "")

    def add(folder, name):
        store.put(f"{folder}/{name}/etcd.backup.gz", WHOLE)
        store.put(f"{folder}/{name}/_etcd_backup.meta", json.dumps({"etcdVersion": "3.5.21"}).encode())
        return backups.parse_name(name)

    first, last = add(MAIN, "2026-03-01T10:00:00Z-000007"), add(MAIN, "2026-03-01T11:00:00Z-timer")
    assert (first.by_etcd_manager, last.by_etcd_manager) == (True, False)
    assert choose_backups(store, cluster, "") == {"main": last, "events": None}
    near, _ = add(EVENTS, "2026-03-01T10:02:00Z-000003"), add(EVENTS, "2026-03-01T10:50:00Z-000004")
    assert choose_backups(store, cluster, first.name) == {"main": first, "events": near}
    with pytest.raises(SlipwayError, match=f"no backup '../x'.*{last.name}"):
        choose_backups(store, cluster, "../x")
    with pytest.raises(SlipwayError, match=r"is from etcd 3\.5\.21"):
        choose_backups(store, replace(cluster, software=replace(cluster.software, etcd="3.4.16")), "")


@pytest.mark.parametrize(
    "data",
    [b"", b"text", WHOLE[:-9], gzip.compress(b"pagez" + sha256(b"pages").digest())],
    ids=["empty", "text", "cut off", "altered"],
)
def test_a_damaged_backup_is_refused(cluster, tmp_path, data):
    backups.add_backup(FolderStore(tmp_path), MAIN, Backup(NOW, backups.BY_TIMER), data, "3.5.1", 1)
    with pytest.raises(SlipwayError, match="is damaged"):
        choose_backups(FolderStore(tmp_path), cluster, "")


@pytest.mark.parametrize(
    ("backup_age", "member_age", "warning"),
    [(HOUR, DAY, ""), (2 * HOUR, DAY, "The newest etcd backup is"), (None, DAY, "no etcd backup"), (None, 60, "")],
)
def test_validate_warns_when_the_timer_has_missed_an_hour(tmp_path, backup_age, member_age, warning):
    plan, store, now = example_with().plan, FolderStore(tmp_path), int(time.time())
    if backup_age:
        backups.add_backup(store, MAIN, Backup(now - backup_age, backups.BY_TIMER), WHOLE, "3.5.1", 1)
    member = SimpleNamespace(group=plan.cluster.control_plane[0], launched_at=now - member_age)
    cloud = SimpleNamespace(store=store, control_plane_uses_store=lambda: True, machines=lambda plan: [member])
    assert [warning in found for found in overdue_backups(cloud, plan)] == [True] * bool(warning)


def namespace_made_at(seconds):
    """Return kube-system as the API server stores it."""
    varint = bytes((seconds >> shift) & 0x7F | (0x80 if shift < 28 else 0) for shift in range(0, 35, 7))
    metadata = b'\n\x0bkube-system\x12\x00\x1a\x00"\x00*$' + str(uuid4()).encode() + b"2\x008\x00B\x08\x08" + varint
    return b"k8s\x00\n\x0f\n\x02v1\x12\tNamespace\x12\x8c\x02\n\xf1\x01" + metadata + b"\x10\x00"


def add_snapshot(store, backup, content):
    backups.add_backup(store, MAIN, backup, gzip.compress(content + sha256(content).digest()), "3.4.16", 1)
    return backup


@pytest.mark.parametrize("is_readable", [True, False])
def test_a_restore_does_not_guess_between_two_clusters(cluster, tmp_path, is_readable):
    store = FolderStore(tmp_path)
    old = add_snapshot(store, Backup(NOW - 100, backups.BY_TIMER), namespace_made_at(NOW - DAY))
    if not is_readable:
        store.put("slipway/etcd/main.json", json.dumps({"cluster_id": "1", "created": NOW}).encode())
    assert choose_backups(store, cluster, "")["main"] == old

    # The namespace lies across two of the pieces in which a snapshot is read.
    content = bytes((1 << 20) - 40) + namespace_made_at(NOW) if is_readable else b"encrypted"
    new = add_snapshot(store, Backup(NOW + 30, backups.BY_TIMER), content)
    with pytest.raises(SlipwayError, match=f"(?s)more than one cluster.*slipway_backup.*{old.name}.*{new.name}"):
        choose_backups(store, cluster, "")
    for backup in (old, new):
        assert choose_backups(store, cluster, backup.name)["main"] == backup


def test_etcd_manager_s_backup_from_before_the_api_started_is_the_same_cluster_s(cluster, tmp_path):
    store = FolderStore(tmp_path)
    add_snapshot(store, Backup(NOW - 120, "000001"), b"empty")
    newest = add_snapshot(store, Backup(NOW + 900, "000002"), namespace_made_at(NOW))
    assert choose_backups(store, cluster, "")["main"] == newest


def test_a_backup_on_a_volume_can_be_chosen_and_is_then_kept_in_the_store(cluster, tmp_path):
    store = FolderStore(tmp_path / "store")
    volume = FolderStore(tmp_path / "volume")
    asked = add_snapshot(store, Backup(NOW, backups.ON_REQUEST), b"pages")
    timed = add_snapshot(volume, Backup(NOW + 900, backups.BY_TIMER), b"pages")
    catalog = Catalog(store, cluster, [volume])
    catalog.copy_to_store(catalog.choose(""))
    assert backups.list_backups(store, MAIN) == [asked, timed]
