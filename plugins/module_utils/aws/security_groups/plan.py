"""The difference between a group's rules and the wanted ones. Nothing here calls AWS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...common.changes import Change
from ..ownership import Ownership
from .live import RuleSet
from .model import Rule
from .permissions import DEFAULT_EGRESS, Permission


@dataclass(frozen=True)
class RulePlan:
    """What to do to one direction of one group."""

    group_id: str
    direction: str
    have: RuleSet
    grants: dict[Permission, Rule]
    descriptions: dict[Permission, Rule]
    revokes: list[Permission]
    contradictions: list[Permission]

    def title(self, permission: Permission, labels: dict[str, str], peer_label: str | None = None) -> str:
        """Such as "nodes ingress tcp 22 from bastion"."""
        peer = peer_label or labels.get(permission.peer, permission.peer)
        towards = "from" if self.direction == "ingress" else "to"
        return f"{labels[self.group_id]} {self.direction} {permission.traffic} {towards} {peer}"

    def changes(self, labels: dict[str, str]) -> list[Change]:
        kind = "security_group_rule"
        changes = [
            Change("create", kind, self.title(permission, labels, rule.peer_label), None, _shown(rule.description))
            for permission, rule in self.grants.items()
        ]
        for permission, rule in self.descriptions.items():
            before = {"description": self.have[permission].description}
            after = {"description": rule.description}
            changes.append(Change("update", kind, self.title(permission, labels, rule.peer_label), before, after))
        for permission in self.revokes:
            before = _shown(self.have[permission].description)
            changes.append(Change("delete", kind, self.title(permission, labels), before, None))
        return changes


def plan_rules(
    group_id: str,
    direction: str,
    rules: Sequence[Rule],
    have: RuleSet,
    ids: dict[str, str],
    ownership: Ownership,
    owns_group: bool,
) -> RulePlan:
    """`ids` turns the names of groups into ids."""
    wanted: dict[Permission, Rule] = {}
    unwanted: set[Permission] = set()
    for rule in rules:
        if rule.absent:
            unwanted.add(Permission.wanted(rule, ids))
        else:
            wanted.setdefault(Permission.wanted(rule, ids), rule)

    def owned(permission: Permission) -> bool:
        # AWS's default rule cannot be tagged as it is made, so it belongs to whoever made the group.
        is_default = direction == "egress" and permission in DEFAULT_EGRESS and not have[permission].tags
        return ownership.owns(have[permission].tags) or (is_default and owns_group)

    revokes = [one for one in have if one not in wanted and (one in unwanted or ownership.purges(owned(one)))]
    return RulePlan(
        group_id,
        direction,
        have,
        grants={permission: rule for permission, rule in wanted.items() if permission not in have},
        descriptions={
            permission: rule
            for permission, rule in wanted.items()
            if permission in have and rule.description not in (None, have[permission].description)
        },
        revokes=sorted(revokes, key=lambda permission: (permission.traffic, permission.peer)),
        contradictions=[permission for permission in wanted if permission in unwanted],
    )


def _shown(description: str | None) -> dict[str, str]:
    return {"description": description} if description else {}
