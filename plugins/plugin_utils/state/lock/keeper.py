"""Holding the lock across a playbook, whose tasks are separate processes and which has no hook for its own failure."""

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from ansible import context

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store.base import Store
from .lock import LEASE_SECONDS, Lock
from .runs import Runner

POLL_SECONDS = 0.2
RENEW_SECONDS = LEASE_SECONDS / 6


def playbook_lock(store: Store) -> Lock:
    """Return the lock of the playbook whose action plugin calls this."""
    playbook = multiprocessing.parent_process()
    # For the ansible command, this is a host pattern and no list.
    given = context.CLIARGS.get("args")
    name = " ".join(Path(name).name for name in given) if isinstance(given, (list, tuple)) else "ansible"
    runner = Runner.of(playbook.pid if playbook and playbook.pid else os.getpid(), name)
    threading.Thread(target=_end_with, args=(runner,), daemon=True).start()
    return Lock(store, runner, _fork_keeper)


def _end_with(runner: Runner) -> None:
    """End this task with the playbook. In its own session it would outlive a killed one, and write with no lock."""
    while not runner.has_ended():
        time.sleep(POLL_SECONDS / 2)
    os._exit(1)


def _fork_keeper(lock: Lock) -> None:
    if os.fork():
        return
    try:
        _detach()
        _keep(lock)
    finally:
        os._exit(0)


def _detach() -> None:
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # Ansible's pipes and the task's connections are let go. The store's client finds them ended, and reconnects.
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in os.listdir("/dev/fd"):
        os.dup2(nothing, int(descriptor))


def _keep(lock: Lock) -> None:
    """Renew the lease while the playbook runs, and release it however that ends."""
    renewed = time.time()
    while not lock.runner.has_ended():
        time.sleep(POLL_SECONDS)
        if abs(time.time() - renewed) > RENEW_SECONDS:
            renewed = time.time()
            with suppress(SlipwayError):
                if not lock.renew():
                    return
    lock.release()
