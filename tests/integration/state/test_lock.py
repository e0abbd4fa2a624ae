import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from ansible_collections.slipway.cluster.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.cluster.plugins.module_utils.common.store.folder import FolderStore
from ansible_collections.slipway.cluster.plugins.plugin_utils.clouds.registry import open_cloud
from ansible_collections.slipway.cluster.plugins.plugin_utils.core.waiting import each
from ansible_collections.slipway.cluster.plugins.plugin_utils.operations.planning import require_plan
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.lock import (
    FIRST,
    FOLDER,
    LATEST,
    Lock,
    LockedError,
)
from ansible_collections.slipway.cluster.plugins.plugin_utils.state.lock.runs import Runner

from support.aws_account import manifest
from support.lab import REPOSITORY, changed_counts, clean_environment, eventually, execute, output_of, playbook_line


def elsewhere(user: str) -> Runner:
    return Runner("site.yml", user, f"{user}s-laptop", 41, "", "")


def store_of(account):
    settings = replace(account.settings, manifest_text=manifest())
    account.prepare(manifest())
    return open_cloud(require_plan(settings).cluster, settings).store


@pytest.fixture(params=["s3", "folder"])
def store(request, tmp_path):
    return FolderStore(tmp_path) if request.param == "folder" else store_of(request.getfixturevalue("account"))


def expire(store) -> None:
    store.put(FIRST, json.dumps({**json.loads(store.get(FIRST)), "expires": int(time.time()) - 1}).encode())


def test_the_holder_is_named_until_it_releases(store):
    with Lock(store, elsewhere("ann")):
        with Lock(store, elsewhere("ann")):
            pass
        Lock(store, elsewhere("bob")).release()
        with pytest.raises(LockedError, match=r"site.yml, run by ann on anns-laptop \(process 41\), since .* expires"):
            Lock(store, elsewhere("bob")).take()
    assert store.list(FOLDER) == [LATEST]
    Lock(store, elsewhere("bob")).take()


@pytest.mark.parametrize("abandoned", [False, True])
def test_of_many_at_once_one_wins(store, abandoned):
    if abandoned:
        Lock(store, elsewhere("ann")).take()
        expire(store)
    locks, start = [Lock(store, elsewhere(f"user{number}")) for number in range(6)], threading.Barrier(6)

    def contend(lock: Lock) -> Lock | None:
        start.wait()
        with suppress(LockedError):
            lock.take()
            return lock

    (winner,) = filter(None, each(contend, locks))
    assert not Lock(store, elsewhere("ann")).renew()
    winner.release()
    assert store.list(FOLDER) == [LATEST]


def test_what_was_read_before_another_run_came_and_went_is_not_acted_on(store):
    slow = Lock(store, elsewhere("ann"))
    with Lock(store, elsewhere("bob")):
        pass
    with pytest.raises(LockedError, match="Another run has worked"):
        slow.take()
    assert store.get(FIRST) is None


def test_a_renewed_lease_is_not_taken_over(store):
    (lock := Lock(store, elsewhere("ann"))).take()
    expire(store)
    assert lock.renew()
    with pytest.raises(LockedError, match="ann"):
        Lock(store, elsewhere("bob")).take()


def test_a_run_that_has_died_on_this_machine_is_not_waited_for(tmp_path):
    store = FolderStore(tmp_path)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        runner = Runner.of(process.pid, "site.yml")
        Lock(store, runner).take()
        with pytest.raises(LockedError):
            Lock(store, elsewhere("bob")).take()
        process.kill()
    assert not replace(runner, pid_space="another container's").has_ended()
    assert replace(runner, pid=os.getpid()).has_ended()
    Lock(store, elsewhere("bob")).take()


@pytest.mark.parametrize("text", [b"", b"[]", b'{"holder": 1}'])
def test_a_damaged_lock_says_what_to_do(tmp_path, text):
    (store := FolderStore(tmp_path)).put(FIRST, text)
    with pytest.raises(SlipwayError, match="If no run is under way, delete it"):
        Lock(store, elsewhere("ann"))


def variables(account) -> dict:
    return {
        "slipway_manifest": account.folder / "cluster.yaml",
        "slipway_file_mirror": account.settings.file_mirror,
        "slipway_work_dir": account.folder,
        "slipway_cloud_only": True,
        "slipway_cloud_controller": False,
    }


@contextmanager
def slow_playbook(account, store):
    """It applies the manifest, and fails once the file `go` is there."""
    tasks = [
        {"slipway.cluster.apply": None},
        {"ansible.builtin.command": "sh -c 'touch applied; until [ -e go ]; do sleep .1; done; false'"},
    ]
    tasks[1]["args"] = {"chdir": str(account.folder)}
    (path := account.folder / "slow.yml").write_text(
        json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
    )
    line = ["ansible-playbook", str(path), "-e", json.dumps(variables(account), default=str)]
    environment = clean_environment() | account.cloud.environment
    with subprocess.Popen(line, cwd=REPOSITORY, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            while store.get(FIRST) is None:
                assert process.poll() is None
                time.sleep(0.05)
            yield process
        finally:
            (account.folder / "go").touch()


def site(account, *options):
    return execute(playbook_line("site", *options, **variables(account)), account.cloud.environment)


def test_of_two_playbooks_at_once_one_is_refused_and_a_failure_frees_the_lock(account):
    store = store_of(account)
    with slow_playbook(account, store) as first:
        eventually((account.folder / "applied").exists, 120)
        second = site(account)
        assert second.returncode == 2
        assert "is locked by slow.yml" in (said := " ".join(second.stdout.split()))
        assert f"(process {first.pid})" in said
    assert first.returncode == 2
    eventually(lambda: store.get(FIRST) is None, 10)


@pytest.mark.long
def test_the_lease_is_renewed_between_tasks_and_check_mode_does_not_wait(account):
    store = store_of(account)
    with slow_playbook(account, store):
        first = json.loads(store.get(FIRST))["expires"]
        eventually(lambda: json.loads(store.get(FIRST))["expires"] > first, 60)
        output_of(site(account, "--check"))


@pytest.mark.long
def test_a_killed_playbook_stops_writing_and_the_next_finishes_its_work(account):
    store = store_of(account)
    with slow_playbook(account, store) as first:
        # Throttled, the task is still under way when the playbook is killed.
        account.cloud.faults(throttle_rate=0.3)
        eventually(lambda: "CreateVpc" in account.writes(), 120)
        first.kill()
        account.cloud.faults()
    eventually(lambda: store.get(FIRST) is None, 10)
    account.cloud.clear_calls()
    time.sleep(3)
    assert account.writes() == []
    assert changed_counts(output_of(site(account))) == {"localhost": 1}
    assert store.get(FIRST) is None
    account.cloud.clear_calls()
    assert changed_counts(output_of(site(account))) == {"localhost": 0}
    assert account.writes() == []
