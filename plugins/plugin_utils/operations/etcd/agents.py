"""Requests to the etcd agents on the control-plane nodes, through whichever store each of them reads."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ....module_utils.common.contract.records import EtcdAnswer, EtcdOutcome, EtcdRequest, MemberRemoval, RestoreSource
from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import etcd_requests, layout
from ....module_utils.common.store.base import Store, read_etcd_answer, record_text
from ...access.hosts import CONSOLES_AT_ONCE
from ...access.live_cluster import LiveCluster
from ...access.ssh_commands import SshRunner
from ...core.waiting import each
from ...manifest.spec import Role
from ...state.record import require_cluster
from .remote_folder import RemoteFolder

# An agent that knows no lease goes by `expires`, which is this much after the waits, should the clocks differ.
CLOCK_SLACK_SECONDS = 300
SILENT = "its unit slipway-etcd has not answered (it comes with this release's nodeup, once the volumes are mounted)"


@dataclass(frozen=True)
class Request:
    id: str
    stores: dict[str, Store]

    def answer(self, group: str) -> EtcdAnswer | None:
        record = read_etcd_answer(self.stores[group], group)
        return record if record and record.get("request") == self.id else None


class Agents:
    def __init__(self, live: LiveCluster) -> None:
        self._live = live
        self.store = live.cloud.store
        require_cluster(self.store, live.cluster.name)
        nodes = [machine for machine in live.machines() if machine.group.role == Role.CONTROL_PLANE]
        self.machines = {node.group.name: node.id for node in nodes if node.state in ("pending", "running")}
        if not self.machines:
            raise SlipwayError(f"No control-plane node of {live.cluster.name} runs. Run site.yml first.")
        # By group, the store that each reachable node reads.
        self.stores: dict[str, Store] = dict.fromkeys(sorted(self.machines), self.store)
        # The etcd volumes that may hold scheduled backups, and why each unreachable node is so.
        self.volumes: list[Store] = []
        self.unreached: list[str] = []
        self.use_copies = not live.cloud.control_plane_uses_store()
        if self.use_copies:
            self._reach_copies(live.ssh(CONSOLES_AT_ONCE))

    def _reach_copies(self, ssh: SshRunner) -> None:
        def reach(group: str) -> None:
            machine = self.machines[group]
            copy = RemoteFolder(ssh.inventory.ssh_config, machine)
            try:
                if not ssh.reaches(machine):
                    raise SlipwayError(f"{machine} has only a copy of the state store, and no SSH yet")
                self.volumes += copy.volumes()
                self.stores[group] = copy
            except SlipwayError as error:
                self.unreached.append(str(error))
                del self.stores[group]

        each(reach, list(self.stores))
        if not self.stores:
            raise SlipwayError(f"No control-plane node can be asked: {'; '.join(self.unreached)}. Run site.yml first.")

    @contextmanager
    def asking(
        self,
        action: str,
        group: str = "",
        sources: dict[str, RestoreSource] | None = None,
        removal: MemberRemoval | None = None,
    ) -> Iterator[Request]:
        """Keep a request open during the block. Every member reports on itself; the one in `group` does the work."""
        # There are two waits at most: for the work, and for the members to follow it.
        expires = int(time.time()) + 2 * self._live.timeout + CLOCK_SLACK_SECONDS
        request: EtcdRequest = {"id": secrets.token_hex(8), "action": action, "group": group, "expires": expires}
        if sources is not None:
            request["sources"] = sources
        if removal is not None:
            request["removal"] = removal
        stores = set(self.stores.values())
        ended = threading.Event()
        keepers = [threading.Thread(target=_keep_open, args=(store, request, ended), daemon=True) for store in stores]
        try:
            each(lambda store: store.put(layout.ETCD_REQUEST, record_text(request)), stores)
            for keeper in keepers:
                keeper.start()
            yield Request(request["id"], self.stores)
        finally:
            ended.set()
            for keeper in filter(threading.Thread.is_alive, keepers):
                keeper.join()

    def wait(
        self, goal: str, request: Request, problem: Callable[[EtcdAnswer], str], *, one_will_do: bool = False
    ) -> str:
        """Wait until every answer, or any one, has no problem. Return the first group whose answer has none."""
        problems: dict[str, str] = {}

        def outstanding() -> list[str]:
            for group in request.stores:
                try:
                    answer = request.answer(group)
                    problems[group] = SILENT if answer is None else problem(answer)
                except SlipwayError as error:
                    problems[group] = str(error)
            listed = [f"{self.machines[group]} ({group}): {text}" for group, text in problems.items() if text]
            return [] if one_will_do and len(listed) < len(problems) else listed

        self._live.wait(goal, outstanding)
        return next(group for group, text in problems.items() if not text)

    def one_with_quorum(self) -> str:
        """Wait for any member that has a quorum, and return its group."""
        with self.asking("report") as request:
            return self.wait("a member with a quorum", request, _lack_of_quorum, one_will_do=True)

    def outcome(self, goal: str, request: Request, group: str) -> EtcdOutcome:
        """Wait for the work of the member in `group` to end, and raise if it has failed."""
        outcome: EtcdOutcome = {}

        def outstanding() -> list[str]:
            if answer := request.answer(group):
                outcome.update(answer.get("outcome") or {})
            return [] if outcome else [f"{self.machines[group]} is at work"]

        self._live.wait(goal, outstanding)
        if "error" in outcome:
            raise SlipwayError(f"{goal.capitalize()} failed on {self.machines[group]} ({group}): {outcome['error']}")
        return outcome


def _lack_of_quorum(answer: EtcdAnswer) -> str:
    return "" if answer["has_quorum"] else "its etcd is down, or has no leader"


def _keep_open(store: Store, request: EtcdRequest, ended: threading.Event) -> None:
    """Renew the request's lease until it has ended, and then withdraw it."""
    count = 0
    while not ended.is_set():
        with suppress(SlipwayError):
            etcd_requests.renew(store, request["id"], count)
        count += 1
        ended.wait(etcd_requests.RENEW_SECONDS)
    with suppress(SlipwayError):
        store.delete(etcd_requests.LEASE)
        store.delete(layout.ETCD_REQUEST)
