"""Bringing many security groups in line at once."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.changes import Change, differing
from ..ownership import Ownership, Purge
from ..problems import located, refuse
from ..session import Aws
from ..tags import tag_problems
from . import writes
from .live import RuleSet, rule_sets
from .lookup import Directory, look_up
from .model import DEFAULT_RULE_QUOTA, DIRECTIONS, Rule, SecurityGroup, SecurityGroupsResult
from .plan import RulePlan, plan_rules
from .quota import quota_problems
from .validation import request_problems


def reconcile_security_groups(
    aws: Aws,
    groups: Sequence[SecurityGroup],
    *,
    vpc_id: str | None = None,
    owner: str | None = None,
    purge: Purge = "none",
    check: bool = False,
    rule_quota: int = DEFAULT_RULE_QUOTA,
) -> SecurityGroupsResult:
    """Create the missing groups, then make every grant, and only then revoke.

    Entries that turn out to be the same group are merged. With `purge="none"` only rules marked absent are revoked.
    """
    ownership = Ownership(owner, purge)
    refuse(ownership.problems() + request_problems(groups, vpc_id, check))
    directory = look_up(aws, groups, vpc_id)
    ids = directory.ids
    labels = directory.labels
    missing = {group.label: group for group in groups if not group.id and ids[group.label] not in directory.live}
    have = _read_rules(aws, groups, directory, ownership)
    plans = _plans(groups, directory, have, ownership)
    retags = _retags(groups, directory)

    problems = quota_problems(aws, plans, labels, {ids[name] for name in missing}, rule_quota)
    for plan in plans:
        listed_twice = (plan.title(permission, labels) for permission in plan.contradictions)
        problems += [f"{title}: it is listed as both present and absent. Keep one." for title in listed_twice]
    for group_id, tags in retags.items():
        problems += located(f"group {labels[group_id]}", tag_problems(_own(directory.live[group_id].tags) | tags))
    refuse(problems)

    changes = [_creation(group) for group in missing.values()]
    for group_id, tags in retags.items():
        before = {key: value for key, value in directory.live[group_id].tags.items() if key in tags}
        changes.append(Change("update", "security_group", labels[group_id], {"tags": before}, {"tags": tags}))
    changes += [change for plan in plans for change in plan.changes(labels)]

    if not check:
        new_ids = {
            name: writes.create_group(aws, vpc_id, name, group.description or name, {**group.tags, **ownership.tags})
            for name, group in missing.items()
        }
        ids = ids | new_ids
        if new_ids:
            # Plan again with the real ids, and with the rules that the new groups were born with.
            have |= writes.default_rules(aws, [new_ids[name] for name in missing if missing[name].egress is not None])
            plans = _plans(groups, Directory(ids, directory.live), have, ownership)
        for group_id, tags in retags.items():
            writes.tag_group(aws, group_id, tags)
        _apply(aws, plans, ownership, set(new_ids.values()))
    return SecurityGroupsResult(
        tuple(changes), {group.label: ids[group.label] for group in groups}, _warnings(groups, directory)
    )


def _read_rules(
    aws: Aws, groups: Sequence[SecurityGroup], directory: Directory, ownership: Ownership
) -> dict[tuple[str, str], RuleSet]:
    """The ids and tags of rules cost further calls, so read them only where a rule may be revoked or modified."""
    outlines = {(live.id, way): rules for live in directory.live.values() for way, rules in live.rules.items()}
    at_worst = Ownership(ownership.owner, "none" if ownership.purge == "none" else "all")
    plans = _plans(groups, directory, outlines, at_worst)
    in_question = {plan.group_id for plan in plans if plan.revokes or plan.descriptions}
    return {key: rules for key, rules in outlines.items() if key[0] not in in_question} | rule_sets(aws, in_question)


def _plans(
    groups: Sequence[SecurityGroup], directory: Directory, have: dict[tuple[str, str], RuleSet], ownership: Ownership
) -> list[RulePlan]:
    wanted: dict[tuple[str, str], list[Rule]] = {}
    for group in groups:
        for direction in DIRECTIONS:
            rules = group.rules(direction)
            if rules is not None:
                wanted.setdefault((directory.ids[group.label], direction), []).extend(rules)
    plans = []
    for (group_id, direction), rules in wanted.items():
        owns_group = group_id not in directory.live or ownership.owns(directory.live[group_id].tags)
        existing = have.get((group_id, direction), {})
        plans.append(plan_rules(group_id, direction, rules, existing, directory.ids, ownership, owns_group))
    return plans


def _apply(aws: Aws, plans: Sequence[RulePlan], ownership: Ownership, new_ids: set[str]) -> None:
    for plan in plans:
        writes.grant(aws, plan, ownership.tags, new_ids)
        writes.describe(aws, plan)
    for plan in plans:
        writes.revoke(aws, plan)


def _retags(groups: Sequence[SecurityGroup], directory: Directory) -> dict[str, dict[str, str]]:
    retags: dict[str, dict[str, str]] = {}
    for group in groups:
        live = directory.live.get(directory.ids[group.label])
        if live and differing(live.tags, group.tags):
            retags.setdefault(live.id, {}).update(differing(live.tags, group.tags))
    return retags


def _own(tags: dict[str, str]) -> dict[str, str]:
    """AWS's own tags do not count towards the limit."""
    return {key: value for key, value in tags.items() if not key.startswith("aws:")}


def _creation(group: SecurityGroup) -> Change:
    after = {"description": group.description or group.label, **({"tags": dict(group.tags)} if group.tags else {})}
    return Change("create", "security_group", group.label, None, after)


def _warnings(groups: Sequence[SecurityGroup], directory: Directory) -> tuple[str, ...]:
    found = ((group, directory.live.get(directory.ids[group.label])) for group in groups)
    return tuple(
        f"The group {group.label} keeps its description {live.description!r}: AWS cannot change one."
        for group, live in found
        if live and group.description not in (None, live.description)
    )
