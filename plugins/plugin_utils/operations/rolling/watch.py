"""The health verdict while machines are being replaced. A thread keeps it fresh, so that nothing waits for it."""

import time
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait

from ....module_utils.common.errors import SlipwayError
from ...access.drain import ask_any
from ...access.leases import Leaders
from ..validate.health import Scope, Validation
from .gates import Gates
from .glance import signs_of_harm
from .service import Service

# A look reads every machine and pod, so a larger cluster gets fewer of them.
LEAST_SECONDS = 5
MOST_SECONDS = 30
REST_FOR_EACH_SECOND = 15
RETRY_SECONDS = 0.5
# A Validation's certificate is short-lived.
RENEWAL_SECONDS = 300
# The leaders' leases are read this often, and a drain needs a renewal from within so many seconds.
LEADERS_SECONDS = 1
LED_SECONDS = 6


class Watch:
    def __init__(self, gates: Gates, service: Service, control_plane: Collection[str]) -> None:
        self._gates = gates
        self._service = service
        self._control_plane = control_plane
        self._renew()
        self._thread = ThreadPoolExecutor(1)
        # The look that is under way, the machines that it counts on, and the new ones that it judges.
        self._look: Future[tuple[list[str], float]] | None = None
        self._serving: set[str] = set()
        self._judged: list[str] = []
        self._began_at = self._doubted_at = self._due_at = self._good_until = float("-inf")
        self._problems: list[str] = []
        self._leaders = Leaders()
        self._idle: list[str] = []
        self._asked_at = time.monotonic() - MOST_SECONDS
        self._led_at = float("-inf")
        self._signs: set[str] = set()

    @property
    def is_good(self) -> bool:
        return time.monotonic() < self._good_until

    @property
    def problems(self) -> list[str]:
        return self._problems or self._idle or sorted(self._signs)

    def doubt(self) -> None:
        """Let only a look that begins from now on count."""
        self._due_at = self._good_until = float("-inf")
        self._doubted_at = time.monotonic()

    def keep_up(self, serving: set[str], rolling: Collection[str], changed: Collection[str]) -> list[str]:
        """Judge the cluster with its `serving` machines. The `rolling` groups may be short.

        Return those of the `changed` machines that a good verdict has just covered.
        """
        # A machine that is taken out of service during a look must not count against it.
        self._serving.difference_update(self._serving - serving)
        self._follow_leaders()
        judged = self._conclude(*self._look.result()) if self._look and self._look.done() else []
        if self._look is None and time.monotonic() >= self._due_at:
            self._began_at = time.monotonic()
            self._serving = set(serving)
            self._judged = list(changed)
            self._look = self._thread.submit(self._judge, self._serving, list(rolling), self._judged)
        return judged

    @property
    def is_led(self) -> bool:
        return self._asked_at - self._led_at < LED_SECONDS

    def finds_harm(self, serving: set[str]) -> bool:
        """The verdict cannot know of what has happened since. A sign that it has not seen calls for a new one."""
        seen = self._signs
        try:
            self._signs = signs_of_harm(self._service, serving - self._gates.notes.excused(), self._control_plane)
        except SlipwayError as error:
            seen = set()
            self._signs = {str(error)}
        if self._signs <= seen:
            return False
        self.doubt()
        return True

    def rest(self, seconds: float) -> None:
        """Sleep, but no longer than until a look ends."""
        if self._look:
            wait([self._look], seconds)
        else:
            time.sleep(seconds)

    def end(self) -> None:
        self._thread.shutdown()
        self._look = None

    def explanations(self) -> list[str]:
        """Explain the last verdict. No other follows."""
        self.end()
        return self._validation.explanations()

    def _judge(self, serving: set[str], rolling: list[str], changed: list[str]) -> tuple[list[str], float]:
        """Return the problems, and when the look ended. The roll may be busy for long before it collects them."""
        if time.monotonic() > self._renew_at:
            self._renew()
        gates = self._gates
        excused = gates.notes.excused()
        needs_room = excused.isdisjoint(serving)
        self._validation.scope = Scope({*excused, *rolling}, addons=False, only=serving, probed=(), placed=needs_room)
        problems = gates.look(self._validation, changed)
        groups = {group.name for group in gates.live.cluster.groups}
        stuck = gates.stuck_groups() if any(problem.subject in groups for problem in problems) else []
        return [problem.text for problem in problems if problem.subject not in stuck], time.monotonic()

    def _conclude(self, problems: list[str], ended_at: float) -> list[str]:
        self._look = None
        self._problems = problems
        if self._began_at < self._doubted_at:
            return []
        cost = ended_at - self._began_at
        rest = min(max(cost * REST_FOR_EACH_SECOND, LEAST_SECONDS), MOST_SECONDS)
        self._due_at = ended_at + (max(cost, RETRY_SECONDS) if problems else rest)
        self._good_until = float("-inf") if problems else ended_at + 2 * rest
        return [] if problems else self._judged

    def _renew(self) -> None:
        self._validation = Validation(self._gates.live, ssh=self._gates.ssh)
        self._renew_at = time.monotonic() + RENEWAL_SECONDS

    def _follow_leaders(self) -> None:
        before = self._asked_at
        if time.monotonic() - before < (LEADERS_SECONDS if self.is_led else RETRY_SECONDS):
            return
        self._asked_at = time.monotonic()
        try:
            self._idle = ask_any(self._gates.clients, self._leaders.idle)
        except SlipwayError as error:
            self._idle = [str(error)]
        # After a long gap, a renewal may be an old one.
        if not self._idle and self._asked_at - before < MOST_SECONDS:
            self._led_at = self._asked_at
