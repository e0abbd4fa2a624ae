"""A launch template gets a new config only once a machine has turned healthy with it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ...manifest.spec import Group
from ...state.roll_record import RollRecord
from .fleet import ObservedMachine
from .notes import Notes
from .outdated import Wanted, is_ailing, is_requested


def held_groups(
    groups: Sequence[Group],
    wanted: Mapping[str, Wanted],
    fleet: Sequence[ObservedMachine],
    record: RollRecord,
    notes: Notes,
    allowed: Collection[str],
) -> set[str]:
    """Return the groups whose new config is still to be tried, or has failed."""
    untried: set[str] = set()
    without_means: list[Group] = []
    roles_on_trial = set()
    for group in (group for group in groups if group.name in wanted):
        want = wanted[group.name]
        machines = [seen for seen in fleet if seen.group.name == group.name]
        # A machine that the user has given up can try nothing, and must not keep its own successor away.
        lost = [seen for seen in machines if is_requested(seen, record) and (seen.ssh_problem or is_ailing(seen))]
        able = [seen for seen in machines if can_try(seen, want) and seen not in lost]
        has_failed = any(seen.report and seen.report.undone == want.fingerprint for seen in able)
        if not has_failed and any(_has_proved(seen, want, record, notes) for seen in machines):
            continue
        if able:
            untried.add(group.name)
            roles_on_trial |= {group.role for seen in able if seen.name in allowed}
        elif not lost and not any(want.irreversible_for(seen) for seen in machines):
            without_means.append(group)
    # A group with no machine to try it on, such as one of size zero, waits for the others of its role.
    return untried | {group.name for group in without_means if group.role in roles_on_trial}


def can_try(seen: ObservedMachine, wanted: Wanted) -> bool:
    """A change that cannot be undone is not held back: a new machine with the old config could not join."""
    return seen.has_ssh and seen.in_service and not wanted.irreversible_for(seen) and not wanted.needs_drain(seen)


def _has_proved(seen: ObservedMachine, wanted: Wanted, record: RollRecord, notes: Notes) -> bool:
    report = seen.report
    if seen.name in record.under_way:
        return False
    if notes.wanted.get(seen.group.name) == wanted.fingerprint and notes.has_proved(seen.group.name, seen.name):
        return True
    return bool(report and report.runs == wanted.fingerprint and not report.problems)
