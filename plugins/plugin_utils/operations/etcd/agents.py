"""Asking the members' etcd agents, through whichever store each of them reads."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ....module_utils.common.errors import SlipwayError
from ....module_utils.common.store import etcd_requests, layout
from ....module_utils.common.store.base import Store, read_record, record_text
from ...access.hosts import HostFinder
from ...core.settings import Settings
from ...core.waiting import Say, each, wait_for
from ...manifest.spec import Role
from ...model.plan import Plan
from ...provider.cloud import Cloud
from ...state.record import read_cluster_record
from .remote_folder import MemberCopy

Answer = dict[str, Any]
# An agent that knows no lease goes by `expires`, which is this much after the waits, should the clocks differ.
CLOCK_SLACK_SECONDS = 300
SILENT = "its unit slipway-etcd has not answered (it comes with this release's nodeup, once the volumes are mounted)"


@dataclass(frozen=True)
class Request:
    id: str
    stores: dict[str, Store]

    def answer(self, group: str) -> Answer | None:
        found = read_record(self.stores[group], layout.etcd_answer(group))
        return found if found and found.get("request") == self.id else None


class Agents:
    def __init__(self, cloud: Cloud, plan: Plan, settings: Settings, say: Say) -> None:
        self.store = cloud.store
        self._seconds = settings.timeout
        self._say = say
        if read_cluster_record(self.store, plan.cluster.name) is None:
            raise SlipwayError(f"The state store {self.store.url} holds no cluster yet. Run site.yml first.")
        members = [machine for machine in cloud.machines(plan) if machine.group.role == Role.CONTROL_PLANE]
        self.machines = {m.group.name: m.id for m in members if m.state in ("pending", "running")}
        if not self.machines:
            raise SlipwayError(f"No control-plane member of {plan.cluster.name} runs. Run site.yml first.")
        # By group, the store that each member within reach reads.
        self.stores: dict[str, Store] = dict.fromkeys(sorted(self.machines), self.store)
        # The etcd volumes that may hold timed backups, and why each member that is out of reach is so.
        self.volumes: list[Store] = []
        self.unreached: list[str] = []
        self.use_copies = not cloud.control_plane_uses_store()
        if self.use_copies:
            self._reach_copies(HostFinder(plan, settings))

    def _reach_copies(self, discovery: HostFinder) -> None:
        discovery.look()
        inventory = discovery.inventory_as_it_is()

        def reach(group: str) -> None:
            machine = self.machines[group]
            copy = MemberCopy(inventory.ssh_config, machine)
            try:
                if not inventory.hosts.get(machine, {}).get("slipway_reachable"):
                    raise SlipwayError(f"{machine} has only a copy of the state store, and no SSH yet")
                self.volumes += copy.volumes()
                self.stores[group] = copy
            except SlipwayError as error:
                self.unreached.append(str(error))
                del self.stores[group]

        each(reach, list(self.stores))
        if not self.stores:
            raise SlipwayError(
                f"No control-plane member can be asked: {'; '.join(self.unreached)}. Run site.yml first."
            )

    @contextmanager
    def asking(self, action: str, group: str = "", **more: Any) -> Iterator[Request]:
        """Ask for as long as this run lives. Every member reports on itself, and the one in `group` does the work."""
        # There are two waits at most: for the work, and for the members to follow it.
        expires = int(time.time()) + 2 * self._seconds + CLOCK_SLACK_SECONDS
        request = {"id": secrets.token_hex(8), "action": action, "group": group, "expires": expires, **more}
        stores = set(self.stores.values())
        ended = threading.Event()
        keepers = [threading.Thread(target=_stand, args=(store, request, ended), daemon=True) for store in stores]
        try:
            each(lambda store: store.put(layout.ETCD_REQUEST, record_text(request)), stores)
            for keeper in keepers:
                keeper.start()
            yield Request(request["id"], self.stores)
        finally:
            ended.set()
            for keeper in filter(threading.Thread.is_alive, keepers):
                keeper.join()

    def wait(self, goal: str, request: Request, problem: Callable[[Answer], str], *, one_will_do: bool = False) -> str:
        """Return the first group whose answer has no problem."""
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

        wait_for(goal, outstanding, self._seconds, self._say)
        return next(group for group, text in problems.items() if not text)

    def outcome(self, goal: str, request: Request, group: str) -> Answer:
        def outstanding() -> list[str]:
            return [] if (request.answer(group) or {}).get("outcome") else [f"{self.machines[group]} is at work"]

        wait_for(goal, outstanding, self._seconds, self._say)
        outcome: Answer = (request.answer(group) or {})["outcome"]
        if "error" in outcome:
            raise SlipwayError(f"{goal.capitalize()} failed on {self.machines[group]} ({group}): {outcome['error']}")
        return outcome


def _stand(store: Store, request: dict[str, Any], ended: threading.Event) -> None:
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
