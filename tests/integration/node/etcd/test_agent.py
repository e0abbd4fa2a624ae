"""The agent's answers to requests, and its timed backups, with a real etcd member."""

import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.contract import paths
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store import backups, etcd_requests, layout
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.backups import DAY, Backup
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.base import read_record, record_text
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd import agent as etcd_agent
from ansible_collections.slipway.cluster.plugins.module_utils.node.nodeup.etcd.agent import Agent
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.live_cluster import LiveCluster
from ansible_collections.slipway.cluster.plugins.plugin_utils.access.ssh_commands import SshRunner
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.settings import Settings
from ansible_collections.slipway.cluster.plugins.plugin_utils.manifest.spec import Role
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.etcd import agents, backup, restore
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import LockedError, NoLock

from integration.node.etcd.test_backups import MAIN, WHOLE, namespace_made_at
from support.planning import example_with

RECORD = layout.etcd_cluster("main")


class Bucket:
    """A store that members share with the operator, and so no copy."""

    def __init__(self, folder):
        self._folder = folder

    def __getattr__(self, name):
        return getattr(self._folder, name)


@pytest.fixture
def member(members, programs, monkeypatch):
    monkeypatch.setattr(etcd_agent, "programs_folder", lambda: str(programs))
    monkeypatch.setattr(etcd_requests, "RENEW_SECONDS", 0.1)
    members.start("a")
    members["a"].host.write(paths.IN_SERVICE, "")
    return members["a"]


@pytest.fixture
def operator(members, monkeypatch):
    """Return a cluster of which only the member a answers."""
    plan = example_with(set={"spec.etcdClusters": example_etcd()}).plan
    machines = [machine_of("a")]
    cloud = SimpleNamespace(store=members.store, control_plane_uses_store=lambda: True, machines=lambda plan: machines)
    monkeypatch.setattr(agents, "require_cluster", lambda *_: None)
    settings = Settings(timeout=60, confirm=plan.cluster.name)
    return SimpleNamespace(live=LiveCluster(plan, settings, print, cloud), machines=machines)


def machine_of(group):
    return SimpleNamespace(id=f"i-{group}", state="running", group=SimpleNamespace(name=group, role=Role.CONTROL_PLANE))


def example_etcd():
    group = example_with().plan.cluster.control_plane[0].name
    return [{"name": "main", "version": "3.6.99", "etcdMembers": [{"name": "a", "instanceGroup": group}]}]


@contextmanager
def answering(members):
    agent = Agent(members.node("a"), Bucket(members.store))
    ended = threading.Event()

    def run():
        while not ended.wait(0.2):
            agent.step()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def origins(store):
    return [found.origin for found in backups.list_backups(store, MAIN)]


def test_a_request_is_heeded_only_while_its_lease_changes_whatever_the_clocks_say(members, member, monkeypatch):
    store = Bucket(members.store)
    agent = Agent(members.node("a"), store)
    request = {"id": "1", "action": "backup", "group": "a", "expires": time.time() + DAY}
    store.put(layout.ETCD_REQUEST, record_text(request))
    etcd_requests.renew(store, "1", 7)
    for _ in range(2):
        agent.step()
    assert origins(store) == [backups.BY_TIMER]
    assert store.get(layout.etcd_answer("a")) is None

    store.put(layout.ETCD_REQUEST, record_text({**request, "expires": 0}))
    etcd_requests.renew(store, "1", 8)
    agent.step()
    assert backups.ON_REQUEST in origins(store)

    store.delete(layout.etcd_answer("a"))
    monkeypatch.setattr(etcd_requests, "LEASE_SECONDS", 0)
    agent.step()
    assert store.get(layout.etcd_answer("a")) is None


def test_a_backup_needs_only_one_member_to_answer(members, member, operator):
    operator.machines.append(machine_of("0"))
    with answering(members):
        name = backup.take_backup(operator.live)["main"]
    assert backups.parse_name(name) in backups.list_backups(members.store, MAIN)
    assert members.store.get(layout.ETCD_REQUEST) is None and members.store.get(etcd_requests.LEASE) is None


def test_only_a_run_that_still_holds_the_lock_commits_a_restore(members, member, operator):
    def lose():
        raise LockedError("another run")

    def say(message):
        if message.startswith("Switching"):
            threading.Thread(target=take_up, daemon=True).start()

    def take_up():
        while not member.host.nodeup_requests:
            time.sleep(0.1)
        members.run_nodeup("a")
        member.host.status.report("done", "nodeup is done")

    members.put("a", b"/kept")
    before = read_record(members.store, RECORD)
    with answering(members):
        backup.take_backup(operator.live)
        members.put("a", b"/undone")
        with pytest.raises(LockedError):
            restore.restore_backup(operator.live, SimpleNamespace(take=lose))
        assert list(member.on_volume("restored").iterdir())
        assert read_record(members.store, RECORD) == before and not member.host.nodeup_requests
        assert member.client().get(b"/undone")

        restore.restore_backup(replace(operator.live, say=say), NoLock())
    assert (member.client().get(b"/kept"), member.client().get(b"/undone")) == (b"value", b"")
    assert read_record(members.store, RECORD)["created"] == before["created"]


def test_the_timer_prunes_only_its_own_cluster_s_backups(members, member):
    now = int(time.time())
    members.put("a", backups.FIRST_NAMESPACE, namespace_made_at(now - 10 * DAY))
    earlier = Backup(now - 11 * DAY, backups.BY_TIMER)
    outdated = Backup(now - 9 * DAY, backups.BY_TIMER)
    for old in (earlier, outdated):
        backups.add_backup(members.store, MAIN, old, WHOLE, "3.4.16", 1)
    Agent(members.node("a"), Bucket(members.store)).step()
    kept, newest = backups.list_backups(members.store, MAIN)
    assert kept == earlier
    assert backups.unpack(newest.name, members.store.get(newest.path(MAIN, backups.DATA))) == now - 10 * DAY


def test_with_a_copy_of_the_store_the_last_three_timed_backups_are_on_the_volume(members, member):
    volume = FolderStore(member.data.parent)
    olds = [Backup(int(time.time()) - age, backups.BY_TIMER) for age in (3000, 2000, 1000)]
    for old in olds:
        backups.add_backup(volume, MAIN, old, WHOLE, "3.4.16", 1)
    Agent(members.node("a"), members.store).step()
    *kept, newest = backups.list_backups(volume, MAIN)
    assert kept == olds[1:] and newest > olds[-1]
    assert not origins(members.store)


def test_with_copies_a_member_out_of_reach_stops_a_restore_but_no_backup(members, member, operator, monkeypatch):
    class Copy(Bucket):
        def __init__(self, ssh_config, host):
            super().__init__(members.store)
            self.host = host

        def volumes(self):
            if self.host == "i-0":
                raise SlipwayError("Cannot use i-0 by SSH")
            return []

    inventory = SimpleNamespace(ssh_config="", hosts={host: {"slipway_reachable": True} for host in ("i-0", "i-a")})
    monkeypatch.setattr(operator.live, "ssh", lambda _: SshRunner(inventory))
    monkeypatch.setattr(agents, "RemoteFolder", Copy)
    cloud = operator.live.cloud
    cloud.store = FolderStore(members.store.root.with_name("home"))
    cloud.control_plane_uses_store = lambda: False
    operator.machines.append(machine_of("0"))
    with answering(members):
        backup.take_backup(operator.live)
    assert origins(cloud.store) == [backups.ON_REQUEST]
    with pytest.raises(SlipwayError, match="Cannot use i-0 by SSH\nNothing was changed"):
        restore.restore_backup(operator.live, NoLock())
