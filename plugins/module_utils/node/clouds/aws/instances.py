"""Instance look-ups, gathered into few calls, so that a storm of joins stays inside EC2's request limits."""

import re
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from ....common.errors import SlipwayError
from ...controller.metrics import Metrics
from ...controller.node_cache import NodeOutline
from .ec2 import Ec2, Instance
from .query import QueryError

# EC2 takes 200 filter values in a call. It allows an account 20 filtered calls a second, of which this is a share.
BATCH_SIZE = 190
SHARE = BATCH_SIZE // 2
CALLS_PER_SECOND = 3
BURST = 10
# Once the burst is spent, a call waits this long to be half full, so that a slow storm costs few more than a quick one.
GATHERING_SECONDS = 1
ATTEMPTS = 4
WAIT_SECONDS = 12


@dataclass
class _Batch:
    ids: set[str] = field(default_factory=set)
    done: threading.Event = field(default_factory=threading.Event)
    instances: dict[str, Instance] = field(default_factory=dict)
    failure: str = ""


class Instances:
    """Nothing is cached: every answer comes from a call that began after the question was asked."""

    def __init__(self, ec2: Ec2, metrics: Metrics) -> None:
        self._ec2 = ec2
        self._metrics = metrics
        self._queue: deque[_Batch] = deque()
        self._wake = threading.Condition()
        self._next_call = 0.0
        threading.Thread(target=self._work, daemon=True).start()

    def look_up(self, ids: list[str]) -> dict[str, Instance]:
        instances = {}
        # One share at a time, so that a long list does not keep joining nodes waiting.
        for start in range(0, len(ids), SHARE):
            share = ids[start : start + SHARE]
            batch = self._enqueue(share)
            if not batch.done.wait(WAIT_SECONDS):
                raise SlipwayError(f"{self._ec2.endpoint} has not answered DescribeInstances in {WAIT_SECONDS} s")
            if batch.failure:
                raise SlipwayError(batch.failure)
            instances.update({key: batch.instances[key] for key in share if key in batch.instances})
        return instances

    def could_be(self, name: str, node: NodeOutline) -> bool:
        return re.fullmatch(r"i-[0-9a-f]+", name) is not None

    def of_nodes(self, nodes: Mapping[str, NodeOutline]) -> Mapping[str, Instance]:
        return self.look_up(list(nodes))

    def tidy_up(self) -> None:
        """Nothing is kept of an instance."""

    def _enqueue(self, ids: list[str]) -> _Batch:
        with self._wake:
            batch = next((queued for queued in self._queue if len(queued.ids) + len(ids) <= BATCH_SIZE), None)
            if batch is None:
                batch = _Batch()
                self._queue.append(batch)
            batch.ids.update(ids)
            self._wake.notify()
            return batch

    def _work(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._queue)
            # Questions that come while this waits join the batch.
            in_storm = self._wait_for_turn()
            with self._wake:
                if in_storm:
                    self._gather()
                batch = self._queue.popleft()
            try:
                batch.instances = self._describe(sorted(batch.ids))
            except Exception as error:
                # Whatever went wrong, this thread must live on for the next batch.
                batch.failure = str(error) or repr(error)
            batch.done.set()

    def _gather(self) -> None:
        started = time.monotonic()
        self._wake.wait_for(lambda: len(self._queue[0].ids) >= SHARE or len(self._queue) > 1, GATHERING_SECONDS)
        # This wait earns no burst.
        self._next_call += time.monotonic() - started

    def _describe(self, ids: list[str]) -> dict[str, Instance]:
        attempt = 1
        while True:
            try:
                instances = {instance.id: instance for instance in self._ec2.instances(ids)}
            except SlipwayError as error:
                self._metrics.count("instance_lookups_total", result="failed")
                if attempt == ATTEMPTS or not (isinstance(error, QueryError) and error.is_transient):
                    raise
                time.sleep(attempt / 10)
                self._wait_for_turn()
                attempt += 1
            else:
                self._metrics.count("instance_lookups_total", result="ok")
                return instances

    def _wait_for_turn(self) -> bool:
        """Return whether the burst is spent."""
        now = time.monotonic()
        self._next_call = max(self._next_call, now - BURST / CALLS_PER_SECOND) + 1 / CALLS_PER_SECOND
        time.sleep(max(self._next_call - now, 0))
        return self._next_call > now
