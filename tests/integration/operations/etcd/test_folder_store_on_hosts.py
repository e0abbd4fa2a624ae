"""Where members have only a copy of the store, the playbooks carry requests and backups by SSH."""

import json

import pytest

from support.etcd_on_hosts import MEMBERS, lose_members_and_volumes, manifest_with, objects, restore
from support.lab import changed_counts, eventually, output_of, running_lab

pytestmark = [pytest.mark.hosts, pytest.mark.long]


def test_a_cluster_comes_back_from_a_backup_in_a_folder(tmp_path):
    store = tmp_path / "store"
    with running_lab(
        tmp_path / "lab", manifest_with(1, tmp_path / "cluster.yaml", configBase=f"file://{store}")
    ) as lab:
        lab.site(slipway_timeout=600)
        lab.kubectl("create", "secret", "generic", "kept", "--from-literal=key=value")
        before = objects(lab)

        (member,) = lab.instances(MEMBERS[0])
        listing = "find /mnt/master-*/ -path '*/backups/etcd/main/*-timer/_etcd_backup.meta'"
        earlier = set(lab.sh(member, listing).split())
        eventually(lambda: set(lab.sh(member, listing).split()) - earlier, 150)
        lab.kubectl("delete", "secret", "kept")
        timed = max(lab.sh(member, listing).split()).split("/")[-2]
        lab.replace(MEMBERS[0], member)
        lab.site(slipway_timeout=600)
        assert f"{timed} (on " in output_of(lab.playbook("etcd_backup", "--check"))
        restore(lab, slipway_backup=timed)
        assert objects(lab) == before

        output_of(lab.playbook("etcd_backup"))
        assert len(list(store.glob("backups/etcd/*/*-request/etcd.backup.gz"))) == 2
        lose_members_and_volumes(lab)
        assert "has no data, so its members wait" in lab.site(slipway_timeout=600)
        restore(lab)
        assert objects(lab) == before
        assert "awaits_restore" not in json.loads((store / "slipway/etcd/main.json").read_text())
        lab.site()
        assert set(changed_counts(lab.site()).values()) == {0}
