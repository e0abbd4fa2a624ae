"""Asking the members' etcd agents, through whichever store each of them reads."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import SlipwayError
from ...module_utils.store import layout
from ...module_utils.store.base import Store, read_record, record_text
from ..clouds import Cloud
from ..cluster.hosts import Discovery
from ..cluster.state import read_cluster_record
from ..manifest.spec import Role
from ..model.plan import Plan
from ..settings import Settings
from ..waiting import Say, wait_for
from .member_copy import MemberCopy

Answer = dict[str, Any]
# A request outlives the waits for it by this much, should the clocks differ.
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
        self.store, self._seconds, self._say = cloud.store, settings.timeout, say
        if read_cluster_record(self.store, plan.cluster.name) is None:
            raise SlipwayError(f"The state store {self.store.url} holds no cluster yet. Run site.yml first.")
        members = [machine for machine in cloud.machines(plan) if machine.group.role == Role.CONTROL_PLANE]
        self.machines = {m.group.name: m.id for m in members if m.state in ("pending", "running")}
        if not self.machines:
            raise SlipwayError(f"No control-plane member of {plan.cluster.name} runs. Run site.yml first.")
        self.stores: dict[str, Store] = dict.fromkeys(sorted(self.machines), self.store)
        self.use_copies = not cloud.members_use_store()
        if self.use_copies:
            self._reach_copies(Discovery(plan, settings))

    def _reach_copies(self, discovery: Discovery) -> None:
        discovery.look()
        inventory = discovery.inventory()
        for group, machine in self.machines.items():
            if not inventory.hosts.get(machine, {}).get("slipway_reachable"):
                raise SlipwayError(f"{machine} has only a copy of the state store, and no SSH yet. Run site.yml first.")
            self.stores[group] = MemberCopy(inventory.ssh_config, machine)

    @contextmanager
    def asking(self, action: str, group: str = "", **more: Any) -> Iterator[Request]:
        """While the request stands, every member reports on itself, and the one in `group` carries it out."""
        # There are two waits at most: for the work, and for the members to follow it.
        expires = int(time.time()) + 2 * self._seconds + CLOCK_SLACK_SECONDS
        request = {"id": secrets.token_hex(8), "action": action, "group": group, "expires": expires, **more}
        stores = set(self.stores.values())
        try:
            for store in stores:
                store.put(layout.ETCD_REQUEST, record_text(request))
            yield Request(request["id"], self.stores)
        finally:
            for store in stores:
                with suppress(SlipwayError):
                    store.delete(layout.ETCD_REQUEST)

    def wait(self, goal: str, request: Request, problem: Callable[[Answer], str], *, one_will_do: bool = False) -> str:
        """Return the first group whose answer has no problem."""
        problems: dict[str, str] = {}

        def outstanding() -> list[str]:
            for group in request.stores:
                problems[group] = SILENT if (answer := request.answer(group)) is None else problem(answer)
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
