"""The backups in a store: the manifest's policy, retention, and which one a restore takes."""

import gzip
import json
import time
from dataclasses import replace
from hashlib import sha256
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.store import backups
from ansible_collections.slipway.cluster.plugins.module_utils.store.backups import DAY, HOUR, Backup
from ansible_collections.slipway.cluster.plugins.module_utils.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.etcd.freshness import overdue_backups
from ansible_collections.slipway.cluster.plugins.plugin_utils.etcd.restore import choose_backups
from manifest.planning import example_with

MAIN, EVENTS = "backups/etcd/main", "backups/etcd/events"
BASE = "s3://example-state/demo.example.com"
NOW = 20_000 * DAY
WHOLE = gzip.compress(b"pages" + sha256(b"pages").digest())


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


@pytest.mark.parametrize("data", [b"", b"text", WHOLE[:-9], gzip.compress(b"pagez" + sha256(b"pages").digest())])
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
    member = SimpleNamespace(group=plan.cluster.members[0], launched_at=now - member_age)
    cloud = SimpleNamespace(store=store, members_use_store=lambda: True, machines=lambda plan: [member])
    assert [warning in found for found in overdue_backups(cloud, plan)] == [True] * bool(warning)
